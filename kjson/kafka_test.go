package kjson_test

import (
	"strings"
	"testing"

	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestHeaderFromTheRequestLog(t *testing.T) {
	const logged = `{"requestApiKey":12,"requestApiVersion":0,"correlationId":7,"clientId":"c",` +
		`"requestApiKeyName":"HEARTBEAT","requestApiVersionDeprecated":true}`
	var got header.Request
	if err := kjson.Unmarshal([]byte(logged), &got, 1); err != nil {
		t.Fatal(err)
	}
	want := header.Request{APIKey: kmsg.KeyHeartbeat, CorrelationID: 7, ClientID: wire.Some("c")}
	if diff := msgtest.Diff(&want, &got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	checkError(t, kjson.Unmarshal([]byte(`{"requestApiKeyName":{}}`), &got, 1), wire.ErrMalformed, "", 21, "want a string")
	checkError(t, kjson.Unmarshal([]byte(`{"requestApiVersionDeprecated":1}`), &got, 1), wire.ErrMalformed, "", 31, "want a boolean")
	checkError(t, kjson.Unmarshal([]byte(`{"requestApiKeyName":"X"}`), kmsg.NewHeartbeatRequest(), 1), wire.ErrMalformed, "", 1, "unknown field")
}

func TestRecordsAsKafkaWritesThemAreAnEmptySet(t *testing.T) {
	m := kmsg.NewProduceRequest()
	if err := kjson.Unmarshal([]byte(`{"topicData":[{"partitionData":[{"records":""}]}]}`), m, 3); err != nil {
		t.Fatal(err)
	}
	if got := m.TopicData[0].PartitionData[0].Records; got == nil || len(got) > 0 {
		t.Errorf("Records = %#v, want empty and not null", got)
	}
}

// Each earlier text is what a release wrote that kept a renamed field's first key.
func TestRenamedKeys(t *testing.T) {
	for _, tt := range []struct {
		m                wire.Message
		version          int16
		earlier          string
		oldKey, kafkaKey string
	}{
		{kmsg.NewTxnOffsetCommitRequest(), 3,
			`{"transactionalId":"","groupId":"","producerId":0,"producerEpoch":0,"generationId":3,"memberId":"","groupInstanceId":null,"topics":[]}`,
			"generationId", "generationIdOrMemberEpoch"},
		{kmsg.NewStreamsGroupHeartbeatResponse(), 0,
			`{"throttleTimeMs":0,"errorCode":0,"errorMessage":null,"memberId":"","memberEpoch":0,"heartbeatIntervalMs":0,"acceptableRecoveryLag":7,"taskOffsetIntervalMs":0,"status":[],"activeTasks":null,"standbyTasks":null,"warmupTasks":null,"endpointInformationEpoch":0,"partitionsByUserEndpoint":null}`,
			"acceptableRecoveryLag", "acceptableRecoveryLagLegacy"},
	} {
		want := strings.Replace(tt.earlier, tt.oldKey, tt.kafkaKey, 1)
		for _, text := range []string{tt.earlier, want} {
			if err := kjson.Unmarshal([]byte(text), tt.m, tt.version); err != nil {
				t.Fatal(err)
			}
			if got, err := kjson.Marshal(tt.m, tt.version); string(got) != want {
				t.Errorf("%s comes back as %s, error %v; want %s", text, got, err, want)
			}
		}
	}
}

// turnedNullable has one field of Kafka's as two of its own, each for some of the versions.
type turnedNullable struct {
	_            struct{}
	Name         string
	OptionalName wire.Null[string]
	UnknownTags  []wire.Tag
}

func (*turnedNullable) Reset()                                              {}
func (*turnedNullable) EncodedSize(int16) int                               { return 0 }
func (*turnedNullable) AppendTo([]byte, int16) ([]byte, error)              { return nil, nil }
func (*turnedNullable) Decode(*wire.Decoder, []byte, int16) ([]byte, error) { return nil, nil }

func (*turnedNullable) Schema() *wire.Schema {
	return &wire.Schema{Name: "TurnedNullable", MaxVersion: 1, Fields: []wire.Field{
		{Name: "Name", GoName: "Name", Type: wire.TypeString, Versions: "0"},
		{Name: "OptionalName", GoName: "OptionalName", RenamedTo: "Name", Type: wire.TypeString, Versions: "1+", NullableVersions: "1+", Default: "null"},
	}}
}

func TestSharedKeyGoesToTheFieldOfTheVersion(t *testing.T) {
	for version, want := range []turnedNullable{{Name: "n"}, {OptionalName: wire.Some("n")}} {
		var got turnedNullable
		if err := kjson.Unmarshal([]byte(`{"name":"n"}`), &got, int16(version)); err != nil || got.Name != want.Name || got.OptionalName != want.OptionalName {
			t.Errorf("v%d: got %+v, error %v; want %+v", version, got, err, want)
		}
	}
}

func TestUTF16(t *testing.T) {
	text := []byte{0xff, 0xfe}
	for _, r := range "{\"groupId\":\"é\"}\r\n" {
		text = append(text, byte(r), byte(r>>8))
	}
	var m kmsg.HeartbeatRequest
	if err := kjson.Unmarshal(text, &m, 0); err != nil || m.GroupID != "é" {
		t.Errorf("GroupID = %q, error %v", m.GroupID, err)
	}
}
