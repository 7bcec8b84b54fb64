package kmsg_test

import (
	"flag"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/impl/tabledriven"
)

// Decode, Reset and Add write only into arrays that they allocated for the same message.

func TestAnswersFromACache(t *testing.T) {
	want := addTopics(kmsg.NewMetadataResponse(), true, 2)
	cache, resp := addTopics(kmsg.NewMetadataResponse(), true, 2).Topics, kmsg.NewMetadataResponse()
	for range 3 {
		resp.Reset()
		resp.Topics = append(resp.Topics, cache[0])
		if diff := msgtest.Diff(want, resp); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
		resp.Reset()
		addTopics(resp, false, 1, 3) // so that the next append has an array of Add's to go into
	}
}

func TestOneSliceInTwoFields(t *testing.T) {
	sent := addTopics(kmsg.NewMetadataResponse(), false, 1)
	sent.Topics[0].Partitions[0].ReplicaNodes, sent.Topics[0].Partitions[0].ISRNodes = []int32{5}, []int32{6}
	m := addTopics(kmsg.NewMetadataResponse(), false, 1)
	for range 3 {
		mine, p := []int32{1}, &m.Topics[0].Partitions[0]
		p.ReplicaNodes, p.ISRNodes = mine, mine
		decodeFrom(t, m, sent, nil, 12)
		if mine[0] != 1 || !wire.Equal(m, sent) {
			t.Fatalf("the caller's slice is %v (-want +got):\n%s", mine, msgtest.Diff(sent, m))
		}
	}
}

func TestATopicAppendedToItsOwnMessage(t *testing.T) {
	sent, m := kmsg.NewOffsetCommitRequest(), kmsg.NewOffsetCommitRequest()
	for offset, name := range []string{"a", "b"} {
		topic := kmsg.Add(&sent.Topics)
		topic.Name, kmsg.Add(&topic.Partitions).CommittedOffset = name, int64(offset)
	}
	for range 4 {
		decodeFrom(t, m, sent, nil, 8)
		if !wire.Equal(m, sent) {
			t.Fatalf("(-want +got):\n%s", msgtest.Diff(sent, m))
		}
		m.Topics = append(m.Topics[:1], m.Topics[0])
	}
}

func TestAddLeavesWhatWasCutOffAlone(t *testing.T) {
	m := addTopics(kmsg.NewMetadataResponse(), true, 1, 2, 3)
	all, want := m.Topics, wire.Clone(m.Topics)
	m.Topics = m.Topics[:1]
	kmsg.Add(&m.Topics)
	if !wire.Equal(all, want) {
		t.Errorf("got %v, want %v", all, want)
	}
}

func TestSettersLeaveTheCallersSlicesAlone(t *testing.T) {
	keys, members := []string{"a", "b"}, []kmsg.LeaveGroupRequestMemberIdentity{{MemberID: "a"}, {}}
	(&kmsg.FindCoordinatorRequest{CoordinatorKeys: keys}).SetKey(4, "x")
	(&kmsg.LeaveGroupRequest{Members: members}).SetMember(4, kmsg.LeaveGroupRequestMemberIdentity{MemberID: "x"})
	if keys[0] != "a" || members[0].MemberID != "a" {
		t.Errorf("the keys are %q, and the members %v", keys, members)
	}
}

func TestACopyOfAMessageHasNoPartInItsArrays(t *testing.T) {
	first, second := addTopics(kmsg.NewMetadataResponse(), true, 2, 2), addTopics(kmsg.NewMetadataResponse(), false, 1, 3)
	for _, decodes := range []int{0, 1, 3} {
		for name, reuse := range map[string]func(*kmsg.MetadataResponse){
			"Decode":     func(m *kmsg.MetadataResponse) { decodeFrom(t, m, second, nil, 12) },
			"Reset, Add": func(m *kmsg.MetadataResponse) { m.Reset(); addTopics(m, false, 1, 3) },
		} {
			m := addTopics(kmsg.NewMetadataResponse(), true, 2, 2)
			for range decodes {
				decodeFrom(t, m, first, nil, 12)
			}
			other := *m
			reuse(&other)
			if !wire.Equal(m, first) || !wire.Equal(&other, second) {
				t.Errorf("%s of a copy, after %d decodes:\n%s%s", name, decodes, msgtest.Diff(first, m), msgtest.Diff(second, &other))
			}
		}
	}
}

// The message that made the arrays is gone, and a copy of it may come to lie at its address.
func TestCopiesThatOutliveTheirMessage(t *testing.T) {
	first, second := addTopics(kmsg.NewMetadataResponse(), false, 2), addTopics(kmsg.NewMetadataResponse(), false, 0, 1)
	copies := make([]kmsg.MetadataResponse, 200)
	for k := range copies {
		m := addTopics(kmsg.NewMetadataResponse(), false, 2)
		for range 3 * (k % 2) {
			decodeFrom(t, m, first, nil, 12)
		}
		copies[k] = *m
	}
	runtime.GC()
	for range 400 {
		m := new(kmsg.MetadataResponse)
		for k := range copies {
			*m = copies[k]
			m.Reset()
			*m = copies[k]
			decodeFrom(t, m, second, nil, 12)
		}
	}
	for k := range copies {
		if !wire.Equal(&copies[k], first) {
			t.Fatalf("(-want +got):\n%s", msgtest.Diff(first, &copies[k]))
		}
	}
}

var modelRuns = flag.Int("runs", 30, "how many runs TestOwnershipAgainstAModel makes for each message")

// A subject is a message, and how to call Decode, Reset and Add on it.
type subject struct {
	wire.Message
	table *tabledriven.Codec // if not nil, it serves in the place of the message's own code
}

func (s subject) decode(src []byte, version int16) (err error) {
	if s.table != nil {
		_, err = s.table.Decode(s.Message, nil, src, version)
	} else {
		_, err = s.Decode(nil, src, version)
	}
	return err
}

// adders has Add for each type of array that the model test meets.
var adders = map[reflect.Type]func(array reflect.Value) reflect.Value{}

func adder[T any, P interface {
	*T
	Reset()
}]() {
	adders[reflect.TypeFor[[]T]()] = func(array reflect.Value) reflect.Value {
		return reflect.ValueOf(kmsg.Add[T, P](array.Addr().Interface().(*[]T))).Elem()
	}
}

// arraysOf lists the arrays in v, outer ones first.
func arraysOf(v reflect.Value) (all []reflect.Value) {
	switch {
	case v.Kind() == reflect.Struct:
		for k := range v.NumField() {
			all = append(all, arraysOf(v.Field(k))...)
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		all = append(all, v)
		for k := range v.Len() {
			all = append(all, arraysOf(v.Index(k))...)
		}
	}
	return all
}

func rootOf(m wire.Message) reflect.Value { return reflect.ValueOf(m).Elem() }

// share does to an array of m what callers do: it takes slices and elements from source, which may be m
// itself, or rearranges its own.
func share(r *rand.Rand, m, source wire.Message, own func(reflect.Value) bool) {
	arrays := arraysOf(rootOf(m))
	to := arrays[r.IntN(len(arrays))]
	from := slices.DeleteFunc(arraysOf(rootOf(source)), func(v reflect.Value) bool { return v.Type() != to.Type() || v.Len() == 0 })
	if !own(to) {
		return
	}
	switch n, edit := to.Len(), r.IntN(9); {
	case edit == 0 && len(from) > 0:
		to.Set(from[r.IntN(len(from))])
	case edit == 1 && len(from) > 0:
		to.Set(from[r.IntN(len(from))].Slice(0, 1))
	case edit == 2:
		to.SetLen(r.IntN(n + 1))
	case edit == 3 && n > 0:
		to.Set(to.Slice(1, n))
	case !own(to.Slice(0, to.Cap())): // the edits below write into the array
	case edit <= 5 && len(from) > 0:
		to.Set(reflect.Append(to, from[r.IntN(len(from))].Index(0)))
	case edit <= 7 && n > 0:
		reflect.Copy(to, to.Slice(1, n)) // as append(s[:0], s[1:]...) does, and then slices.Delete
		if edit == 7 {
			to.Index(n - 1).SetZero()
		}
		to.SetLen(n - 1)
	case n > 0:
		reflect.Swapper(to.Interface())(0, n-1)
	}
}

// A lender is data of the caller's that the message under test borrows from.
type lender struct {
	m, model wire.Message
	places   map[uintptr]bool // of its elements, spare ones too
}

func newLender(m wire.Message) *lender {
	l := &lender{m: m, model: wire.Clone(m), places: map[uintptr]bool{}}
	for _, array := range arraysOf(rootOf(m)) {
		for k := range array.Cap() {
			l.places[array.Slice(0, k+1).Index(k).Addr().Pointer()] = true
		}
	}
	return l
}

// has reports whether the field v, or the elements of the slice v, lie in l's arrays.
func (l *lender) has(v reflect.Value) bool {
	if !v.CanAddr() {
		return l.places[v.Pointer()]
	}
	return slices.ContainsFunc(arraysOf(rootOf(l.m)), func(a reflect.Value) bool { return a.Addr().Pointer() == v.Addr().Pointer() })
}

// build sets the struct to, which has its defaults, to the value of from. It calls Add wherever it can.
func build(to, from reflect.Value) {
	switch add := adders[to.Type()]; {
	case add != nil:
		for k := range from.Len() {
			build(add(to), from.Index(k))
		}
	case to.Kind() == reflect.Struct && to.Type() != reflect.TypeFor[wire.Storage]():
		for k := range to.NumField() {
			if to.Field(k).CanSet() {
				build(to.Field(k), from.Field(k))
			}
		}
	case to.Kind() == reflect.Slice && to.Type().Elem().Kind() != reflect.Uint8:
		to.Set(reflect.AppendSlice(to, from))
	default:
		to.Set(from)
	}
}

// The model is a deep copy, in which nothing is shared. Whatever the caller has done before a call, the call
// must do to the message what it does to the model, and leave the caller's data alone.
func TestOwnershipAgainstAModel(t *testing.T) {
	adder[kmsg.MetadataResponseBroker]()
	adder[kmsg.MetadataResponseTopic]()
	adder[kmsg.MetadataResponsePartition]()
	adder[kmsg.OffsetCommitRequestTopic]()
	adder[kmsg.OffsetCommitRequestPartition]()
	adder[kmsg.FetchResponseFetchableTopicResponse]()
	adder[kmsg.FetchResponsePartitionData]()
	adder[kmsg.FetchResponseAbortedTransaction]()
	adder[kmsg.ConsumerGroupDescribeResponseDescribedGroup]()
	adder[kmsg.ConsumerGroupDescribeResponseMember]()
	adder[kmsg.ConsumerGroupDescribeResponseTopicPartitions]()
	for _, m := range []wire.Message{new(kmsg.MetadataResponse), new(kmsg.OffsetCommitRequest), new(kmsg.FetchResponse), new(kmsg.ConsumerGroupDescribeResponse)} {
		var values []wire.Message
		for seed, version := int64(0), m.Schema().MaxVersion; len(values) < 20; seed++ {
			msgtest.Fill(m, version, seed)
			if m.EncodedSize(version) < 1500 {
				values = append(values, wire.Clone(m))
			}
		}
		for seed := range uint64(*modelRuns) {
			s := subject{Message: msgtest.New(m)}
			if seed%2 == 1 {
				s.table = &tabledriven.Codec{Schema: m.Schema(), Message: m}
			}
			runModel(t, seed, s, values)
		}
	}
}

func runModel(t *testing.T, seed uint64, s subject, values []wire.Message) {
	r, m, version := rand.New(rand.NewPCG(seed, 0)), s.Message, s.Schema().MaxVersion
	pick := func() wire.Message { return values[r.IntN(len(values))] }

	// The caller's data is another message, whose arrays come from Add, from one Decode or from slabs.
	other := msgtest.New(m)
	build(rootOf(other), rootOf(wire.Clone(pick())))
	for range r.IntN(4) {
		decodeFrom(t, other, pick(), nil, version)
	}
	cache := newLender(other)
	own := func(v reflect.Value) bool { return !cache.has(v) }

	for turn := range 100 {
		var want wire.Message
		switch call := r.IntN(10); call {
		case 0, 1:
			want = pick()
			src := encoded(t, want, version)
			if call == 1 && r.IntN(2) == 0 {
				src, want = src[:r.IntN(len(src))], msgtest.New(m)
				_, _ = want.Decode(nil, src, version) // it fails, as the next does
			}
			_ = s.decode(src, version)
		case 2:
			s.Reset()
			want = pick()
			build(rootOf(m), rootOf(wire.Clone(want)))
		case 3, 4:
			// An array in an element that is there twice grows in both places, which a model cannot follow.
			arrays := arraysOf(rootOf(m))
			k := r.IntN(len(arrays))
			same := func(v reflect.Value) bool { return v.Addr().Pointer() == arrays[k].Addr().Pointer() }
			if add := adders[arrays[k].Type()]; add != nil && own(arrays[k]) && len(slices.DeleteFunc(slices.Clone(arrays), same)) == len(arrays)-1 {
				want = wire.Clone(m)
				add(arraysOf(rootOf(want))[k])
				add(arrays[k])
			}
		default:
			share(r, m, []wire.Message{m, cache.m}[r.IntN(2)], own)
		}
		if want != nil && !wire.Equal(want, m) {
			t.Fatalf("seed %d, turn %d (-model +message):\n%s", seed, turn, msgtest.Diff(want, m))
		}
		if !wire.Equal(cache.model, cache.m) {
			t.Fatalf("seed %d, turn %d: the caller's data has changed:\n%s", seed, turn, msgtest.Diff(cache.model, cache.m))
		}
	}
}
