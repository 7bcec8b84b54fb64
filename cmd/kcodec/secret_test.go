package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// withSecrets has the password in each place of each message that must be masked: as text for $,
// and as bytes for &.
var withSecrets = map[string]string{
	"SaslAuthenticateRequest":          `{"authBytes":&}`,
	"SaslAuthenticateResponse":         `{"authBytes":&}`,
	"CreateDelegationTokenResponse":    `{"tokenId":$,"hmac":&}`,
	"DescribeDelegationTokenResponse":  `{"tokens":[{"tokenId":$,"hmac":&}]}`,
	"RenewDelegationTokenRequest":      `{"hmac":&}`,
	"ExpireDelegationTokenRequest":     `{"hmac":&}`,
	"AlterUserScramCredentialsRequest": `{"upsertions":[{"name":"alice","salt":&,"saltedPassword":&}]}`,
	"EnvelopeRequest":                  `{"requestData":&}`,
	"EnvelopeResponse":                 `{"responseData":&}`,
	"AlterConfigsRequest":              `{"resources":[{"configs":[{"name":"ssl.key.password","value":$}]}]}`,
	"IncrementalAlterConfigsRequest":   `{"resources":[{"configs":[{"name":"listener.name.a.plain.sasl.jaas.config","value":$}]}]}`,
	"CreateTopicsRequest":              `{"topics":[{"configs":[{"name":"s3.secret","value":$}]}]}`,
	"CreateTopicsResponse":             `{"topics":[{"configs":[{"name":"x","value":$,"isSensitive":true}]}]}`,
	"DescribeConfigsResponse": `{"results":[{"configs":[{"name":"x","value":$,"configType":9},` +
		`{"name":"y","isSensitive":true,"synonyms":[{"name":"z","value":$}]}]}]}`,
	"StreamsGroupHeartbeatRequest": `{"clientTags":[{"key":"api.key","value":$}]}`,
	"FetchSnapshotResponse":        `{"topics":[{"name":"__cluster_metadata","partitions":[{"unalignedRecords":&}]}]}`,
}

func TestSecretFieldsAreMasked(t *testing.T) {
	for name, text := range withSecrets {
		t.Run(name, func(t *testing.T) {
			m, err := findMessage(name, bodies())
			if err != nil {
				t.Fatal(err)
			}
			version := m.Schema().MaxVersion
			filled := strings.NewReplacer("$", `"`+password+`"`, "&", `"WlFaUVpRWlFaUVpR"`).Replace(text)
			if err := kjson.Unmarshal([]byte(filled), m, version); err != nil {
				t.Fatal(err)
			}
			inputs := map[string][]byte{fmt.Sprintf("-body %s -version %d", name, version): must(m.AppendTo(nil, version))}
			if request, ok := m.(wire.Request); ok {
				inputs[""] = requestFrame(request, version)
			} else {
				inputs[fmt.Sprintf("-response %s -version %d", name, version)] = responseFrame(m.(wire.Response), version)
			}
			for args, input := range inputs {
				args = "decode -input raw " + args
				masked, shown := command(t, input, args), command(t, input, args+" -secrets")
				want := strings.Count(text, "$") + strings.Count(text, "&")
				masked.expect(t, 0)
				if leaks(masked) || strings.Count(masked.stdout, "bytes masked") != want {
					t.Errorf("%s: want %d values masked in %s", args, want, masked.stdout)
				}
				shown.expect(t, 0)
				if !leaks(shown) || strings.Contains(shown.stdout, "masked") {
					t.Errorf("%s -secrets: %s", args, shown.stdout)
				}
				checkErrors(t, input, args)
			}
		})
	}
}

// checkErrors wants no secret in the error for any damage, unless that makes a request pass for one
// of another API. The JSON is not checked: damage can move a secret into a harmless field.
func checkErrors(t *testing.T, input []byte, args string) {
	t.Helper()
	all := damages(input)
	if strings.Contains(args, "-version") { // the flags name the message, so few cases tell as much
		all = [][]byte{input[:len(input)-1], input[:len(input)/2], slices.Concat(input[:len(input)-1], []byte{0xff})}
	}
	for _, damaged := range all {
		if len(damaged) == len(input) && frame.APIKey(damaged) != frame.APIKey(input) && kmsg.NewRequest(frame.APIKey(damaged)) != nil {
			continue
		}
		if r := command(t, damaged, args); leaks(result{stderr: r.stderr}) {
			t.Fatalf("%s: %x leaks:\n%s", args, damaged, r.stderr)
		}
	}
}

func TestWhichSettingsAreSecret(t *testing.T) {
	for want, names := range map[bool]string{
		// Kafka's settings of the type PASSWORD, then some of plugins.
		true: `sasl.jaas.config ssl.key.password ssl.keystore.password ssl.truststore.password ssl.keystore.key
			ssl.keystore.certificate.chain ssl.truststore.certificates delegation.token.secret.key delegation.token.master.key
			password.encoder.secret password.encoder.old.secret zookeeper.ssl.keystore.password
			sasl.oauthbearer.client.credentials.client.secret sasl.oauthbearer.assertion.private.key.passphrase
			listener.name.internal.ssl.keystore.key basic.auth.user.info vault.token DB_PWD apiKey`,
		false: `retention.ms cleanup.policy ssl.keystore.location ssl.keymanager.algorithm delegation.token.max.lifetime.ms key.serializer`,
	} {
		for name := range strings.FieldsSeq(names) {
			m := kmsg.NewIncrementalAlterConfigsRequest()
			config := kmsg.Add(&kmsg.Add(&m.Resources).Configs)
			config.Name, config.Value = name, wire.Some(password)
			if r := command(t, requestFrame(m, 1), "decode"); leaks(r) == want {
				t.Errorf("%s: want masked = %v, got %s", name, want, r.stdout)
			}
		}
	}
}

func TestUnknownTagsBesideSecretsAreMasked(t *testing.T) {
	m := &kmsg.RenewDelegationTokenRequest{UnknownTags: []wire.Tag{{Key: 7, Data: []byte(password)}}}
	command(t, requestFrame(m, 2), "decode").expect(t, 0, `{"tag":7,"data":"(18 bytes masked`)
}
