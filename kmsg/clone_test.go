package kmsg_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestCloneSharesNothing(t *testing.T) {
	d := wire.Decoder{UnsafeStrings: true}
	msgtest.Each(t, msgtest.All(), func(t *testing.T, want wire.Message, version int16) {
		msgtest.Fill(want, version, 0)
		src, err := want.AppendTo(nil, version)
		m := msgtest.New(want)
		if _, decodeErr := m.Decode(&d, src, version); err != nil || decodeErr != nil {
			t.Fatal(err, decodeErr)
		}
		clone := wire.Clone(m)
		if !wire.Equal(clone, m) || !wire.Equal(clone, want) {
			t.Fatalf("the clone is not Equal:\n%s", msgtest.Diff(want, clone))
		}
		clear(src)
		other := msgtest.New(want)
		msgtest.Fill(other, version, 1)
		decodeFrom(t, m, other, &d, version)
		if diff := msgtest.Diff(want, clone); diff != "" {
			t.Fatalf("the clone changed with its original:\n%s", diff)
		}
		if same := bytes.Equal(encoded(t, clone, version), encoded(t, m, version)); wire.Equal(clone, m) != same {
			t.Fatalf("Equal says %t, but the bytes say %t", !same, same)
		}
	})
}

func TestCloneOfParts(t *testing.T) {
	m := addTopics(kmsg.NewMetadataResponse(), true, 2, 1)
	topic, topics, byName := wire.Clone(m.Topics[0]), wire.Clone(m.Topics), wire.Clone(map[string]*kmsg.MetadataResponseTopic{"a": &m.Topics[0]})
	addTopics(with(m, (*kmsg.MetadataResponse).Reset), false, 1).Topics[0].Partitions[0].ReplicaNodes[0] = 99
	want := addTopics(kmsg.NewMetadataResponse(), true, 2, 1).Topics
	if !reflect.DeepEqual(topic, want[0]) || !reflect.DeepEqual(topics, want) || !reflect.DeepEqual(*byName["a"], want[0]) {
		t.Errorf("got %v, %v and %v", topic, topics, byName["a"])
	}
	if wire.Clone[wire.Message](nil) != nil || wire.Clone[*kmsg.FetchRequest](nil) != nil {
		t.Error("nil is not cloned to nil")
	}
}

func TestCloneAndEqualOfUnexportedFields(t *testing.T) {
	type inner struct{ resp *kmsg.MetadataResponse }
	type entry struct {
		resp   kmsg.MetadataResponse
		any    wire.Message
		inner  *inner
		byName map[string][]kmsg.MetadataResponseTopic
		frame  []byte
		at     time.Time
		self   *entry
	}
	at := time.Now()
	resp := func() *kmsg.MetadataResponse { return addTopics(kmsg.NewMetadataResponse(), false, 1) }
	newEntry := func() *entry {
		e := &entry{*resp(), resp(), &inner{resp()}, map[string][]kmsg.MetadataResponseTopic{"a": resp().Topics}, []byte{1}, at, nil}
		e.self = e
		return e
	}
	for name, change := range map[string]func(*entry){
		"resp":   func(e *entry) { e.resp.Topics[0].Partitions[0].ReplicaNodes[0]++ },
		"any":    func(e *entry) { e.any.Reset() },
		"inner":  func(e *entry) { e.inner.resp.Reset() },
		"byName": func(e *entry) { e.byName["a"][0].IsInternal = true },
		"frame":  func(e *entry) { e.frame[0]++ },
	} {
		original := newEntry()
		clone := wire.Clone(original)
		change(original)
		if !wire.Equal(clone, newEntry()) || wire.Equal(clone, original) {
			t.Errorf("%s is shared, or not compared", name)
		}
		if clone.self != clone || clone.at != at {
			t.Error("the clone does not point to itself, or has another time")
		}
	}
}

func TestEqual(t *testing.T) {
	type data = kmsg.ProduceRequestPartitionProduceData
	for _, tt := range []struct {
		name string
		a, b any
		want bool
	}{
		{"an empty array and a nil one", &kmsg.DeleteGroupsRequest{GroupsNames: []string{}}, &kmsg.DeleteGroupsRequest{}, true},
		{"a null array and an empty one", &kmsg.MetadataRequest{}, &kmsg.MetadataRequest{Topics: wire.Some[[]kmsg.MetadataRequestTopic](nil)}, false},
		{"a null string and an empty one", &kmsg.HeartbeatRequest{}, &kmsg.HeartbeatRequest{GroupInstanceID: wire.Some("")}, false},
		{"null bytes and empty ones", &kmsg.ConsumerProtocolAssignment{}, &kmsg.ConsumerProtocolAssignment{UserData: []byte{}}, false},
		{"the same in a nested struct alone", []data{{}}, []data{{Records: []byte{}}}, false},
		{"bytes that cannot be null", &kmsg.SyncGroupResponse{}, &kmsg.SyncGroupResponse{Assignment: []byte{}}, true},
		{"an empty tag", []wire.Tag{{Key: 1}}, []wire.Tag{{Key: 1, Data: []byte{}}}, true},
		{"another tag", &kmsg.HeartbeatResponse{UnknownTags: tags(1)}, &kmsg.HeartbeatResponse{UnknownTags: tags(2)}, false},
		{"a longer array", []int32{1}, []int32{1, 2}, false},
		{"NaN", []float64{math.NaN()}, []float64{math.NaN()}, true},
		{"two types", &kmsg.HeartbeatResponse{}, &kmsg.LeaveGroupResponse{}, false},
		{"nil and a message", (*kmsg.HeartbeatResponse)(nil), &kmsg.HeartbeatResponse{}, false},
		{"nil twice", nil, nil, true},
	} {
		if wire.Equal(tt.a, tt.b) != tt.want || wire.Equal(tt.b, tt.a) != tt.want {
			t.Errorf("%s: want %t", tt.name, tt.want)
		}
	}
}

// A rejection is an error with a message in it.
type rejection struct{ resp *kmsg.HeartbeatResponse }

func (r *rejection) Error() string { return r.resp.ErrorCode.String() }

func TestCloneKeepsWhatIsKnownByIdentity(t *testing.T) {
	type result struct {
		Response *kmsg.MetadataResponse
		Err      error
		Errs     []error
		Any      any
		Located  *wire.Error
		Context  context.Context
		Out      io.Writer
		Location *time.Location
		Lock     *sync.Mutex
		Type     reflect.Type
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	want := result{
		kmsg.NewMetadataResponse(), io.EOF, []error{fmt.Errorf("wrapped: %w", wire.ErrTruncated)}, io.EOF, &wire.Error{Err: io.EOF},
		ctx, os.Stderr, time.Local, new(sync.Mutex), reflect.TypeFor[int](),
	}
	got := wire.Clone(want)
	for name, same := range map[string]bool{
		"Err": errors.Is(got.Err, io.EOF), "Errs": errors.Is(got.Errs[0], want.Errs[0]),
		"Any": got.Any == want.Any, "Located": got.Located == want.Located,
		"Context": got.Context == want.Context, "Out": got.Out == want.Out, "Location": got.Location == want.Location,
		"Lock": got.Lock == want.Lock, "Type": got.Type == want.Type, "an error alone": errors.Is(wire.Clone(io.EOF), io.EOF),
	} {
		if !same {
			t.Errorf("%s was copied", name)
		}
	}
	if got.Response == want.Response || !wire.Equal(got, want) {
		t.Error("the response is shared, or the clone is not Equal")
	}
}

func TestCloneCopiesDataBehindPointers(t *testing.T) {
	type note struct {
		frame []byte
		err   error
	}
	type holder struct {
		Note   *note
		Buffer *bytes.Buffer
		Err    error
		Names  [2][]byte
	}
	frame, refused := []byte("a"), &rejection{kmsg.NewHeartbeatResponse()}
	got := wire.Clone(holder{&note{frame, io.EOF}, bytes.NewBuffer(frame), refused, [2][]byte{frame}})
	frame[0], refused.resp.ErrorCode = 'b', kmsg.CodeRebalanceInProgress
	if all := string(got.Note.frame) + got.Buffer.String() + string(got.Names[0]); all != "aaa" || !errors.Is(got.Note.err, io.EOF) {
		t.Errorf("got %q and %v", all, got.Note.err)
	}
	if got.Err.Error() != kmsg.CodeNone.String() {
		t.Errorf("the message in the error is shared: %v", got.Err)
	}
}

func TestSlicesOfACloneDoNotReachEachOther(t *testing.T) {
	m := addTopics(kmsg.NewMetadataResponse(), true, 2, 2, 2)
	got := wire.Clone(m)
	for _, array := range arraysOf(rootOf(got)) {
		if array.Cap() != array.Len() {
			t.Errorf("a %v has room for %d more", array.Type(), array.Cap()-array.Len())
		}
	}
	// The message, its topics, partitions and tags, and one block for the rest.
	if n := testing.AllocsPerRun(5, func() { got = wire.Clone(m) }); n > 5 {
		t.Errorf("%v allocations", n)
	}
}
