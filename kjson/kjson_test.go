package kjson_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/internal/textfile"
	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// The bodies and their JSON are worked out from the protocol.
var golden = []struct {
	name       string
	m          wire.Message
	version    int16
	body, json string
}{
	{"fields of other versions", kmsg.NewSyncGroupResponse(), 0, "\x00\x1b\x00\x00\x00\x02\xfb\xff", `{"errorCode":27,"assignment":"+/8="}`},
	{"null and empty", kmsg.NewSyncGroupResponse(), 5, "\x00\x00\x00\x00\x00\x00\x00\x01\x01\x00",
		`{"throttleTimeMs":0,"errorCode":0,"protocolType":null,"protocolName":"","assignment":""}`},
	{"null array", kmsg.NewMetadataRequest(), 1, "\xff\xff\xff\xff", `{"topics":null}`},
	{"uuid", kmsg.NewMetadataRequest(), 12, "\x02" + strings.Repeat("\xff", 16) + "\x05<\"é\x00\x01\x00\x00",
		`{"topics":[{"topicId":"_____________________w","name":"<\"é"}],"allowAutoTopicCreation":true,"includeTopicAuthorizedOperations":false}`},
	{"tagged defaults", kmsg.NewAPIVersionsResponse(), 3, "\x00\x00\x01\x00\x00\x00\x00\x00", `{"errorCode":0,"apiKeys":[],"throttleTimeMs":0}`},
	{"tagged int64", kmsg.NewAPIVersionsResponse(), 3, "\x00\x00\x01\x00\x00\x00\x00\x01\x01\x08\x7f\xff\xff\xff\xff\xff\xff\xfd",
		`{"errorCode":0,"apiKeys":[],"throttleTimeMs":0,"finalizedFeaturesEpoch":9223372036854775805}`},
	{"null bytes", kmsg.NewConsumerProtocolSubscription(), 0, "\x00\x00\x00\x01\x00\x01t\xff\xff\xff\xff", `{"topics":["t"],"userData":null}`},
}

func TestGolden(t *testing.T) {
	for _, tt := range golden {
		t.Run(tt.name, func(t *testing.T) {
			m := msgtest.New(tt.m)
			if _, err := m.Decode(nil, []byte(tt.body), tt.version); err != nil {
				t.Fatal(err)
			}
			if got, err := kjson.Marshal(m, tt.version); string(got) != tt.json {
				t.Errorf("Marshal = %s, %v; want %s", got, err, tt.json)
			}
			msgtest.Fill(m, m.Schema().MaxVersion, 1)
			if err := kjson.Unmarshal([]byte("\ufeff "+tt.json+"\r\n"), m, tt.version); err != nil {
				t.Fatal(err)
			}
			if got, err := m.AppendTo(nil, tt.version); string(got) != tt.body {
				t.Errorf("after Unmarshal the body is %x, %v; want %x", got, err, tt.body)
			}
		})
	}
}

func dropUnknownTags(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[[]wire.Tag]():
		v.SetZero()
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		for k := range v.Len() {
			dropUnknownTags(v.Index(k))
		}
	case v.Kind() == reflect.Struct:
		for k := range v.NumField() {
			dropUnknownTags(v.Field(k))
		}
	}
}

func TestRoundTrip(t *testing.T) {
	msgtest.Each(t, append(msgtest.All(), msgtest.Metadata()...), func(t *testing.T, m wire.Message, version int16) {
		used := msgtest.New(m)
		for seed := range int64(4) {
			msgtest.Fill(m, version, seed)
			dropUnknownTags(reflect.ValueOf(m).Elem())
			text, err := kjson.Marshal(m, version)
			if err == nil && seed%2 == 1 {
				text = respaced(t, text)
			}
			if err == nil {
				err = kjson.Unmarshal(text, used, version)
			}
			if diff := msgtest.Diff(m, used); err != nil || diff != "" {
				t.Fatalf("seed %d: error %v, difference:\n%s", seed, err, diff)
			}
		}
	})
}

// respaced returns the same JSON with its keys sorted, indented, and with the escapes of encoding/json.
func respaced(t *testing.T, text []byte) []byte {
	t.Helper()
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	var value any
	if err := d.Decode(&value); err != nil {
		t.Fatal(err)
	}
	text, err := json.MarshalIndent(value, "\r", "    ")
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestAllocations(t *testing.T) {
	const text = `{"groupId":"billing","generationId":3,"memberId":"a-1","groupInstanceId":null}`
	data, m := []byte(text), kmsg.NewHeartbeatRequest()
	got := testing.AllocsPerRun(100, func() {
		if err := kjson.Unmarshal(data, m, 4); err != nil {
			t.Fatal(err)
		}
	})
	if got > 3 {
		t.Errorf("Unmarshal allocates %v times, want once for its reader and once for each string", got)
	}
}

func checkError(t *testing.T, err, cause error, field string, offset int, text string) {
	t.Helper()
	var e *wire.Error
	if !errors.As(err, &e) || !errors.Is(e, cause) || e.Field != field || e.Offset != offset || e.Message == "" || !strings.Contains(e.Error(), text) {
		t.Errorf("error = %v; want %v in %q at %d, with %q", err, cause, field, offset, text)
	}
}

func TestUnmarshalGivesDefaultsToWhatIsLeftOut(t *testing.T) {
	want, got := kmsg.NewOffsetCommitRequest(), kmsg.NewOffsetCommitRequest()
	kmsg.Add(&kmsg.Add(&want.Topics).Partitions).CommittedOffset = 7
	msgtest.Fill(got, 9, 1)
	if err := kjson.Unmarshal([]byte(`{"topics":[{"partitions":[{"committedOffset":7}]}]}`), got, 9); err != nil {
		t.Fatal(err)
	}
	if diff := msgtest.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestUnmarshalRefuses(t *testing.T) {
	// The fault is at the ^, in an OffsetCommitRequest v2.
	for _, tt := range []struct {
		json        string
		cause       error
		field, text string
	}{
		{`{^"group":"g"}`, wire.ErrMalformed, "", `unknown field "group"`},
		{`{^"groupID":"g"}`, wire.ErrMalformed, "", `the key is "groupId"`},
		{`{"groupId": ^5}`, wire.ErrMalformed, "GroupID", "want a string, got a number"},
		{`{"groupId":^null}`, wire.ErrNull, "GroupID", ""},
		{"{\"groupId\":^\"\xff\"}", wire.ErrMalformed, "GroupID", "UTF-8"},
		{`{"groupId":"a", ^"groupId":"b"}`, wire.ErrMalformed, "GroupID", "twice"},
		{`{^"groupInstanceId":"i"}`, wire.ErrVersion, "GroupInstanceID", "7+"},
		{`{"topics":^{}}`, wire.ErrMalformed, "Topics", "want an array, got an object"},
		{`{"topics":[{"name":"t","partitions":[]},^null]}`, wire.ErrNull, "Topics[1]", ""},
		{`{"topics":[{"partitions":[{"partitionIndex":^2147483648}]}]}`, wire.ErrMalformed, "Topics[0].Partitions[0].PartitionIndex", "int32"},
		{`{"retentionTimeMs":^9223372036854775808}`, wire.ErrMalformed, "RetentionTimeMs", "int64"},
		{`{"retentionTimeMs":^1.5}`, wire.ErrMalformed, "RetentionTimeMs", "int64"},
		{`{"retentionTimeMs":^"1"}`, wire.ErrMalformed, "RetentionTimeMs", "want an integer"},
		{`{"topics":[^`, wire.ErrTruncated, "Topics[0]", ""},
		{`{"groupId":"g",^}`, wire.ErrMalformed, "", "no comma after the last item"},
		{`^[]`, wire.ErrMalformed, "", "want an object, got an array"},
		{`^`, wire.ErrTruncated, "", ""},
		{`{"groupId":"","generationIdOrMemberEpoch":1,"memberId":"","retentionTimeMs":1,"topics":[]} ^{}`, wire.ErrMalformed, "", "more follows"},
	} {
		t.Run(tt.json, func(t *testing.T) {
			err := kjson.Unmarshal([]byte(strings.Replace(tt.json, "^", "", 1)), kmsg.NewOffsetCommitRequest(), 2)
			checkError(t, err, tt.cause, tt.field, strings.Index(tt.json, "^"), tt.text)
		})
	}
	checkError(t, kjson.Unmarshal([]byte(`{"assignment":"_w=="}`), kmsg.NewSyncGroupResponse(), 0), wire.ErrMalformed, "Assignment", 14, "base64")
	checkError(t, kjson.Unmarshal([]byte(`{"topics":[{"topicId":"x"}]}`), kmsg.NewMetadataRequest(), 12), wire.ErrMalformed, "Topics[0].TopicID", 22, "22")
	checkError(t, kjson.Unmarshal([]byte(`{"topics":null}`), kmsg.NewMetadataRequest(), 0), wire.ErrNull, "Topics", 10, "")
	checkError(t, kjson.Unmarshal([]byte(`{}`), kmsg.NewMetadataRequest(), -1), wire.ErrVersion, "", -1, "")
	logged := `{"topicData":[{"partitionData":[{"recordsSizeInBytes":9}]}]}`
	checkError(t, kjson.Unmarshal([]byte(logged), kmsg.NewProduceRequest(), 3), wire.ErrMalformed, "TopicData[0].PartitionData[0]", 33, "request log")
}

func TestMarshalRefuses(t *testing.T) {
	for _, tt := range []struct {
		m       wire.Message
		version int16
		cause   error
		field   string
	}{
		{&kmsg.HeartbeatRequest{}, 99, wire.ErrVersion, ""},
		{&kmsg.HeartbeatRequest{GroupInstanceID: wire.Some("i")}, 2, wire.ErrVersion, "GroupInstanceID"},
		{&kmsg.HeartbeatRequest{GroupInstanceID: wire.Null[string]{V: "i"}}, 3, wire.ErrNull, "GroupInstanceID"},
		{&kmsg.MetadataRequest{Topics: wire.Some([]kmsg.MetadataRequestTopic{{}})}, 4, wire.ErrNull, "Topics[0].Name"},
	} {
		_, err := kjson.Marshal(tt.m, tt.version)
		checkError(t, err, tt.cause, tt.field, -1, "")
	}
	_, err := kjson.Marshal(&kmsg.HeartbeatRequest{GroupInstanceID: wire.Null[string]{V: "i"}}, 3)
	checkError(t, err, wire.ErrNull, "GroupInstanceID", -1, "use wire.Some to keep the value, or assign the zero Null")
	if _, err := kjson.Marshal((*kmsg.HeartbeatRequest)(nil), 0); err == nil {
		t.Error("a nil message gives no error")
	}
}

// quota has the rarest types, and a field that has been renamed.
type quota struct {
	_           struct{}
	Port        uint16
	Rates       []float64
	UnknownTags []wire.Tag
}

func (*quota) Reset()                                              {}
func (*quota) EncodedSize(int16) int                               { return 0 }
func (*quota) AppendTo([]byte, int16) ([]byte, error)              { return nil, errors.ErrUnsupported }
func (*quota) Decode(*wire.Decoder, []byte, int16) ([]byte, error) { return nil, errors.ErrUnsupported }

func (*quota) Schema() *wire.Schema {
	return &wire.Schema{Name: "Quota", Fields: []wire.Field{
		{Name: "Port", GoName: "Port", RenamedTo: "ListenerPort", Type: wire.TypeUint16, Versions: "0+"},
		{Name: "rates", GoName: "Rates", Type: wire.TypeFloat64, Array: true, Versions: "0+"},
	}}
}

func TestOtherTypes(t *testing.T) {
	const rates = `"rates":[1.0,-0.0,1e+300,"NaN","Infinity","-Infinity"]}`
	var q quota
	if err := kjson.Unmarshal([]byte(`{"listenerPort":65535,`+rates), &q, 0); err != nil || q.Port != 65535 || !math.IsNaN(q.Rates[3]) {
		t.Fatalf("got %v, error %v", q, err)
	}
	if got, err := kjson.Marshal(&q, 0); string(got) != `{"listenerPort":65535,`+rates {
		t.Errorf("Marshal = %s, %v", got, err)
	}
	checkError(t, kjson.Unmarshal([]byte(`{"port":-1}`), &q, 0), wire.ErrMalformed, "Port", 8, "uint16")
	checkError(t, kjson.Unmarshal([]byte(`{"rates":[1e999]}`), &q, 0), wire.ErrMalformed, "Rates[0]", 10, "float64")
}

func TestUnmarshalLeavesTheCallersSlicesAlone(t *testing.T) {
	cached := func() []kmsg.MetadataResponseTopic {
		partitions := []kmsg.MetadataResponsePartition{{LeaderID: 4, ReplicaNodes: []int32{4, 5}}}
		return []kmsg.MetadataResponseTopic{{Name: wire.Some("a"), Partitions: partitions, UnknownTags: []wire.Tag{{Key: 9}}}}
	}
	for _, text := range []string{`{}`, `{"topics":[]}`, `{"topics":[{"name":"b","partitions":[{"replicaNodes":[1]}]}]}`, `{"topics":[{`} {
		cache := cached()
		for _, topics := range [][]kmsg.MetadataResponseTopic{cache, cache[:0], append(cached()[:0], cache...)} {
			_ = kjson.Unmarshal([]byte(text), &kmsg.MetadataResponse{Topics: topics}, 12)
			if !reflect.DeepEqual(cache, cached()) {
				t.Fatalf("%s changes the cache to %+v", text, cache)
			}
		}
	}
}

// FuzzUnmarshal wants a located error, or a message whose JSON reads back as itself.
func FuzzUnmarshal(f *testing.F) {
	all := msgtest.All()
	for k, m := range all {
		version := m.Schema().MaxVersion
		msgtest.Fill(m, version, 3)
		text, err := kjson.Marshal(m, version)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text, uint16(k), int8(version))
	}
	f.Fuzz(func(t *testing.T, data []byte, which uint16, v int8) {
		m, version := all[int(which)%len(all)], int16(v)
		if err := kjson.Unmarshal(data, m, version); err != nil {
			if e := new(wire.Error); !errors.As(err, &e) || e.Offset > max(len(data), len(textfile.UTF8(data))) {
				t.Fatalf("error %v has no place in the data", err)
			}
			return
		}
		text, err := kjson.Marshal(m, version)
		if err != nil {
			t.Fatal(err)
		}
		fresh := msgtest.New(m)
		if err := kjson.Unmarshal(text, fresh, version); err != nil {
			t.Fatal(err)
		}
		want, _ := m.AppendTo(nil, version)
		if got, _ := fresh.AppendTo(nil, version); !bytes.Equal(got, want) {
			t.Fatalf("%s encodes as %x, but its source as %x", text, got, want)
		}
	})
}

func TestEmbeddedMessages(t *testing.T) {
	const text = `{"groupId":"g","generationId":3,"memberId":"m"}`
	type byPointer struct{ *kmsg.HeartbeatRequest }
	for _, m := range []wire.Message{
		&struct{ kmsg.HeartbeatRequest }{},
		&byPointer{kmsg.NewHeartbeatRequest()},
		struct{ byPointer }{byPointer{kmsg.NewHeartbeatRequest()}},
	} {
		if err := kjson.Unmarshal([]byte(text), m, 0); err != nil {
			t.Errorf("%T: %v", m, err)
		}
		if got, err := kjson.Marshal(m, 0); string(got) != text {
			t.Errorf("%T: %s, %v", m, got, err)
		}
	}
	if _, err := kjson.Marshal(new(byPointer), 0); err == nil || !strings.Contains(err.Error(), "non-nil pointer") {
		t.Errorf("a nil message within: %v", err)
	}
}
