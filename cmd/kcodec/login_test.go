package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
)

// password has no two neighbours in common with anything else that is printed, in text or in hex.
const password = "ZQZQZQZQZQZQZQZQZQ"

// kerberos starts as the first token of a client does, and the broker's answer to it.
const kerberos = "\x60\x1f\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01\x00" + password

// leaks looks for the password as text, in hex, in base64 and as an int32.
func leaks(r result) bool {
	out := r.stdout + r.stderr
	return slices.ContainsFunc([]string{"ZQ", "QZ", "5a 51", "51 5a", "WlFa", "UVpR", "1515280977", "1364873562"}, func(s string) bool { return strings.Contains(out, s) })
}

// logins are connections that log in, in each way, and then send a heartbeat.
func logins() map[string][]byte {
	all := map[string][]byte{}
	after := requestFrame(kmsg.NewHeartbeatRequest(), 0)
	for mechanism, token := range map[string]string{
		"PLAIN":       "\x00alice\x00" + password,
		"OAUTHBEARER": "n,,\x01auth=Bearer " + password + "\x01\x01",
		"GSSAPI":      "\x60\x82\x01" + password,
	} {
		handshake, authenticate := kmsg.NewSASLHandshakeRequest(), kmsg.NewSASLAuthenticateRequest()
		handshake.Mechanism, authenticate.AuthBytes = mechanism, []byte(token)
		bare := sized(token)
		all[mechanism+" bare"] = slices.Concat(requestFrame(handshake, 0), bare, after)
		all[mechanism+" v1"] = slices.Concat(requestFrame(handshake, 1), requestFrame(authenticate, 1), after)
		all[mechanism+" v2"] = slices.Concat(requestFrame(handshake, 1), requestFrame(authenticate, 2), after)
		if mechanism != "GSSAPI" { // whose token nothing but its frame gives away
			all[mechanism+" alone"] = requestFrame(authenticate, 2)
		}
	}
	all["GSSAPI without a handshake"] = slices.Concat(sized(kerberos), sized(""), sized(password), after)
	return all
}

func TestSecretsAreMasked(t *testing.T) {
	for name, input := range logins() {
		t.Run(name, func(t *testing.T) {
			command(t, input, "decode").expect(t, 0, "bytes masked")
			if r := command(t, input, "decode -secrets"); !leaks(r) {
				t.Errorf("-secrets does not show the token: %+v", r)
			}
			for _, damaged := range damages(input) {
				if r := command(t, damaged, "decode -input raw"); leaks(r) {
					t.Fatalf("%x leaks:\n%s%s", damaged, r.stdout, r.stderr)
				}
			}
		})
	}
}

// damages returns the input cut at each byte, and with each byte changed in several ways.
func damages(input []byte) (all [][]byte) {
	for at := range input {
		all = append(all, input[:at])
		for _, c := range []byte{0, 0x7f, 0xff, input[at] + 1, input[at] - 1, input[at] + 40} {
			all = append(all, slices.Concat(input[:at], []byte{c}, input[at+1:]))
		}
	}
	return all
}

func TestBrokersTokensAreMasked(t *testing.T) {
	handshake := func(mechanism string, version int16) []byte {
		return withID(1, requestFrame(&kmsg.SASLHandshakeRequest{Mechanism: mechanism}, version))
	}
	accepted, token, none := responseFrame(kmsg.NewSASLHandshakeResponse(), 0), sized(password), sized("")
	beat, beaten := withID(3, requestFrame(kmsg.NewHeartbeatRequest(), 0)), sized("\x00\x00\x00\x03\x00\x00")
	authenticate := withID(2, requestFrame(&kmsg.SASLAuthenticateRequest{AuthBytes: []byte(password)}, 1))
	authenticated := must(kcodec.AppendResponse(nil, &header.Response{CorrelationID: 2}, &kmsg.SASLAuthenticateResponse{AuthBytes: []byte(password)}, 1))
	for _, tt := range []struct {
		name                string
		requests, responses [][]byte
		want                string
	}{
		{"PLAIN", [][]byte{handshake("PLAIN", 0), token, beat}, [][]byte{accepted, none, beaten}, ">1 <1 >token <token >3 <3"},
		{"SCRAM", [][]byte{handshake("SCRAM-SHA-256", 0), token, token, beat}, [][]byte{accepted, token, token, beaten},
			">1 <1 >token <token >token <token >3 <3"},
		{"GSSAPI", [][]byte{handshake("GSSAPI", 0), token, none, token, beat}, [][]byte{accepted, token, token, beaten},
			">1 <1 >token <token >token <token >token >3 <3"},
		{"GSSAPI without a handshake", [][]byte{sized(kerberos), none, token, beat}, [][]byte{sized(kerberos), token, beaten},
			">token <token >token <token >token >3 <3"},
		{"SaslAuthenticate", [][]byte{handshake("GSSAPI", 1), authenticate, beat}, [][]byte{accepted, authenticated, beaten}, ">1 <1 >2 <2 >3 <3"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			args := "decode -input raw -responses - -requests " + tempFile(t, slices.Concat(tt.requests...))
			responses := slices.Concat(tt.responses...)
			r := command(t, responses, args)
			r.expect(t, 0, "bytes masked")
			if order(t, r) != tt.want || leaks(r) {
				t.Errorf("got %s, want %s and no secret:\n%s", order(t, r), tt.want, r.stdout)
			}
			for _, damaged := range damages(responses) {
				if r := command(t, damaged, args); leaks(r) {
					t.Fatalf("%x leaks:\n%s%s", damaged, r.stdout, r.stderr)
				}
			}
		})
	}
}

func TestSecretsAreMaskedInEveryMode(t *testing.T) {
	response := kmsg.NewSASLAuthenticateResponse()
	response.AuthBytes = []byte(password)
	frame := must(kcodec.AppendResponse(nil, &header.Response{}, response, 1))
	for _, tt := range []struct {
		input []byte
		args  string
	}{
		{frame, "-response SaslAuthenticate -version 1"},
		{frame[:30], "-response SaslAuthenticate -version 1"},
		{frame[8:], "-body SaslAuthenticateResponse -version 1"},
		{frame[8:30], "-body SaslAuthenticateResponse -version 1"},
		{slices.Concat(responseFrame(kmsg.NewSASLHandshakeResponse(), 0), sized(password)), "-response SaslHandshake -version 0"},
		{slices.Concat(sized(kerberos), sized(password)), "-response Heartbeat -version 0"},
		{sized("\x60\x82\x01" + password), ""},
		{sized("\x60\x82\x01" + password)[:20], ""},
		{sized(kerberos), "-records"},
		{logins()["PLAIN alone"], "-records"},
		{logins()["PLAIN alone"], "-response Fetch -version 4"},
		{[]byte("\x00\x00\x00\x19\x00alice\x00" + password), ""},
	} {
		if masked, shown := command(t, tt.input, "decode "+tt.args), command(t, tt.input, "decode -secrets "+tt.args); leaks(masked) || !leaks(shown) {
			t.Errorf("%s: masked: %+v\nwith -secrets: %+v", tt.args, masked, shown)
		}
	}
}
