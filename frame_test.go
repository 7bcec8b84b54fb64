package kcodec_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func wantError(t *testing.T, err, sentinel error, text string) {
	t.Helper()
	if !errors.Is(err, sentinel) || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v; want %v, with %q", err, sentinel, text)
	}
}

func TestHeaderVersions(t *testing.T) {
	for _, tt := range []struct {
		req               wire.Request
		version           int16
		request, response string
	}{
		{kmsg.NewListGroupsRequest(), 0, "0010 0000 00000007 0001 'c'", "00000007 0000 00000000"},
		{kmsg.NewListGroupsRequest(), 3, "0010 0003 00000007 0001 'c' 00  00", "00000007 00  00000000 0000 01 00"},
		{kmsg.NewAPIVersionsRequest(), 3, "0012 0003 00000007 0001 'c' 00  01 01 00", "00000007  0000 01 00000000 00"},
	} {
		h := header.Request{APIKey: 99, APIVersion: tt.version, CorrelationID: 7, ClientID: wire.Some("c")}
		got, err := kcodec.AppendRequest([]byte("x"), &h, tt.req)
		if want := append([]byte("x"), frame(tt.request)...); err != nil || !bytes.Equal(got, want) || h.APIKey != 99 {
			t.Errorf("AppendRequest = %x, %v, and left key %d; want %x", got, err, h.APIKey, want)
		}
		got, err = kcodec.AppendResponse(nil, &header.Response{CorrelationID: 7}, tt.req.NewResponse(), tt.version)
		if want := frame(tt.response); err != nil || !bytes.Equal(got, want) {
			t.Errorf("AppendResponse = %x, %v; want %x", got, err, want)
		}
	}
}

func TestProxyRewritesAnyClientID(t *testing.T) {
	for name, tt := range map[string]struct{ in, body, out string }{
		"flexible":              {"000c 0004 00000007 0001 'a' 01 05 01 aa  beef", "beef", "000c 0004 00000007 0002 'bb' 01 05 01 aa  beef"},
		"a newer version":       {"000c 0063 00000007 0001 'a' 00  beef", "beef", "000c 0063 00000007 0002 'bb' 00  beef"},
		"not shipped":           {"03e7 0007 00000007 0001 'a' 00  beef", "00 beef", "03e7 0007 00000007 0002 'bb' 00  beef"},
		"ControlledShutdown v0": {"0007 0000 00000007  00000001", "00000001", "0007 0000 00000007  00000001"},
	} {
		var h header.Request
		body, err := kcodec.DecodeRequestHeader(nil, frame(tt.in), &h)
		if err != nil || !bytes.Equal(body, msgtest.Hex(tt.body)) {
			t.Errorf("%s: body = %x, %v", name, body, err)
		}
		h.ClientID = wire.Some("bb")
		if out, err := kcodec.AppendRawRequest(nil, &h, body); err != nil || !bytes.Equal(out, frame(tt.out)) {
			t.Errorf("%s: AppendRawRequest = %x, %v", name, out, err)
		}
	}
}

func TestBadFrames(t *testing.T) {
	good := frame("000c 0000 00000007 0001 'c'  0001 'g' 00000001 0001 'm'")
	for _, tt := range []struct {
		frame    []byte
		sentinel error
		text     string
	}{
		{nil, wire.ErrTruncated, "frame size at byte 0"},
		{good[:len(good)-1], wire.ErrTruncated, "says that 21 bytes follow, but only 20 do"},
		{append(good[:len(good):len(good)], 0), wire.ErrMalformed, "pass one frame"},
		{[]byte("GET / HTTP/1.1\r\n"), wire.ErrTruncated, "HTTP"},
		{frame("000c 00"), wire.ErrTruncated, "APIVersion at byte 6"},
		{frame("000c 0000 00000007 0001 'c'  0001 'g' 0000"), wire.ErrTruncated, "HeartbeatRequest v0: GenerationID at byte 18"},
		{frame("000c 0063 00000007 0001 'c' 00"), wire.ErrVersion, "the known versions are 0 to 4"},
		{frame("000d 0000 00000007 0001 'c'  0001 'g' 0001 'm'"), wire.ErrMalformed, "API key 13 (LeaveGroup), not 12"},
	} {
		_, err := kcodec.DecodeRequest(nil, tt.frame, new(header.Request), kmsg.NewHeartbeatRequest())
		wantError(t, err, tt.sentinel, tt.text)
	}
	_, err := kcodec.CorrelationID(frame("000000"))
	wantError(t, err, wire.ErrTruncated, "CorrelationID at byte 4")
}

func TestFailureReturnsDstAsItCame(t *testing.T) {
	dst := append(make([]byte, 0, 100), "kept"...)
	tagged := &header.Request{UnknownTags: []wire.Tag{{Key: 1}}}
	for name, f := range map[string]func() ([]byte, error){
		"request": func() ([]byte, error) {
			return kcodec.AppendRequest(dst, &header.Request{APIVersion: 99}, kmsg.NewHeartbeatRequest())
		},
		"header": func() ([]byte, error) { return kcodec.AppendRequest(dst, tagged, kmsg.NewHeartbeatRequest()) },
		"raw":    func() ([]byte, error) { return kcodec.AppendRawRequest(dst, tagged, nil) },
		"response": func() ([]byte, error) {
			return kcodec.AppendResponse(dst, new(header.Response), kmsg.NewAPIVersionsResponse(), 99)
		},
		"prefixed": func() ([]byte, error) { return kcodec.AppendPrefixed(dst, kmsg.NewOffsetCommitValue(), -1) },
	} {
		if out, err := f(); !errors.Is(err, wire.ErrVersion) || string(out) != "kept" || cap(out) != cap(dst) {
			t.Errorf("%s: %q, %v", name, out, err)
		}
	}
}

func TestAPIVersionsRefusalIsVersion0(t *testing.T) {
	refusal := frame("00000007  0023 00000001 0012 0000 0002")
	want := kmsg.NewAPIVersionsResponse()
	want.ErrorCode, want.APIKeys = kmsg.CodeUnsupportedVersion, []kmsg.APIVersionsResponseVersion{{APIKey: 18, MaxVersion: 2}}
	decodes := func(frame []byte, asked int16) {
		got := kmsg.NewAPIVersionsResponse()
		if _, err := kcodec.DecodeResponse(nil, frame, new(header.Response), got, asked); err != nil || msgtest.Diff(want, got) != "" {
			t.Errorf("asked v%d: %v\n%s", asked, err, msgtest.Diff(want, got))
		}
	}
	for _, asked := range []int16{0, 2, 3, 99} {
		if got, err := kcodec.AppendResponse(nil, &header.Response{CorrelationID: 7}, want, asked); err != nil || !bytes.Equal(got, refusal) {
			t.Errorf("asked v%d: AppendResponse = %x, %v", asked, got, err)
		}
		decodes(refusal, asked)
	}
	decodes(frame("00000007  0023 02 0012 0000 0002 00 00000000 00"), 3)
}

func TestAPIVersionsAnsweredAsVersion0(t *testing.T) {
	answer := frame("00000007  0000 00000002 0000 0003 0007 0012 0000 0001")
	want := kmsg.NewAPIVersionsResponse()
	want.APIKeys = []kmsg.APIVersionsResponseVersion{{APIKey: 0, MinVersion: 3, MaxVersion: 7}, {APIKey: 18, MaxVersion: 1}}
	got := kmsg.NewAPIVersionsResponse()
	for asked := range got.Schema().MaxVersion + 1 {
		msgtest.Fill(got, 3, 1)
		rest, err := kcodec.DecodeResponse(nil, answer, new(header.Response), got, asked)
		if diff := msgtest.Diff(want, got); err != nil || len(rest) != 0 || diff != "" {
			t.Errorf("asked v%d: rest %x, %v\n%s", asked, rest, err, diff)
		}
	}
	_, err := kcodec.DecodeResponse(nil, frame("00000007  0000 02 0012 0000 0002 00 0000"), new(header.Response), got, 3)
	wantError(t, err, wire.ErrTruncated, "ApiVersionsResponse v3: ThrottleTimeMs")
	_, err = kcodec.DecodeResponse(nil, answer, new(header.Response), got, 99)
	wantError(t, err, wire.ErrVersion, "v99")
}
