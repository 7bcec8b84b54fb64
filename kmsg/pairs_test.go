package kmsg_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A topicPair is a struct that has both a topic's name and its id.
type topicPair struct {
	path     []wire.Field // from the message down to the struct
	name, id wire.Field
}

func topicPairs(path, fields []wire.Field, version int16) (pairs []topicPair) {
	name := slices.IndexFunc(fields, func(f wire.Field) bool { return f.EntityType == wire.EntityTopicName || f.Name == "TopicName" })
	id := slices.IndexFunc(fields, func(f wire.Field) bool { return f.Name == "TopicId" })
	if name >= 0 && id >= 0 {
		pairs = append(pairs, topicPair{path, fields[name], fields[id]})
	}
	for _, f := range fields {
		if f.Versions.Has(version) {
			pairs = append(pairs, topicPairs(append(slices.Clip(path), f), f.Fields, version)...)
		}
	}
	return pairs
}

// fill resets m, gives it one such struct, and sets the given fields of that.
func (p topicPair) fill(m wire.Message, fields ...wire.Field) {
	m.Reset()
	s := reflect.ValueOf(m).Elem()
	for _, f := range p.path {
		s = nonNull(s, f)
		if f.Array {
			s.Set(reflect.MakeSlice(s.Type(), 1, 1))
			s = s.Index(0)
		}
		s.Addr().Interface().(interface{ Reset() }).Reset()
	}
	for _, f := range fields {
		if f.Type == wire.TypeUUID {
			nonNull(s, f).Set(reflect.ValueOf(wire.UUID{1}))
		} else {
			nonNull(s, f).SetString("orders")
		}
	}
}

// nonNull returns a field of s, or the value in it if it is a wire.Null.
func nonNull(s reflect.Value, f wire.Field) reflect.Value {
	v := s.FieldByName(f.GoName)
	if v.Kind() != reflect.Struct || !v.FieldByName("Valid").IsValid() {
		return v
	}
	v.FieldByName("Valid").SetBool(true)
	return v.FieldByName("V")
}

// A version that sends only one of a topic's name and id must not send topic "" or id zero in place
// of the other.
func TestTopicIsNeverDropped(t *testing.T) {
	checked := map[string]bool{}
	msgtest.Each(t, msgtest.All(), func(t *testing.T, m wire.Message, version int16) {
		for _, p := range topicPairs(nil, m.Schema().Fields, version) {
			sent, dropped := p.name, p.id
			if !sent.Versions.Has(version) {
				sent, dropped = dropped, sent
			}
			if dropped.Versions.Has(version) {
				continue
			}
			checked[m.Schema().Name] = true
			p.fill(m, dropped)
			if _, err := m.AppendTo(nil, version); !errors.Is(err, wire.ErrVersion) {
				t.Errorf("with only %s: error %v, want ErrVersion", dropped.GoName, err)
			}
			p.fill(m, dropped, sent)
			if _, err := m.AppendTo(nil, version); err != nil {
				t.Errorf("with %s and %s: %v", dropped.GoName, sent.GoName, err)
			}
		}
	})
	for _, name := range []string{"MetadataRequest", "MetadataResponse", "FetchRequest", "OffsetFetchResponse", "DeleteTopicsResponse", "AlterPartitionRequest"} {
		if !checked[name] {
			t.Errorf("found no name and id in %s", name)
		}
	}
}

func TestMetadataByIDAlone(t *testing.T) {
	m := kmsg.NewMetadataRequest()
	kmsg.AddSome(&m.Topics).TopicID = wire.UUID{1}
	var refusal *wire.Error
	if _, err := m.AppendTo(nil, 9); !errors.As(err, &refusal) || refusal.Field != "Topics[0].TopicID" {
		t.Errorf("at v9: error %v, want a refusal of Topics[0].TopicID", err)
	}
	if _, err := m.AppendTo(nil, 12); err != nil {
		t.Errorf("at v12: %v", err)
	}
}

// Kafka lets v6 drop TopicNames, which would make a request that deletes nothing and succeeds.
func TestDeleteTopicsKeepsItsTopics(t *testing.T) {
	byName := &kmsg.DeleteTopicsRequest{TopicNames: []string{"orders"}}
	byID := &kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopicState{{TopicID: wire.UUID{1}}}}
	for version := range int16(7) {
		sent, refused := byName, byID
		if version == 6 {
			sent, refused = byID, byName
		}
		if _, err := sent.AppendTo(nil, version); err != nil {
			t.Errorf("v%d: %v", version, err)
		}
		if _, err := refused.AppendTo(nil, version); !errors.Is(err, wire.ErrVersion) {
			t.Errorf("v%d: error %v, want ErrVersion", version, err)
		}
	}
}
