package layout_test

import (
	"reflect"
	"testing"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func TestDefaultsAreThoseOfTheGeneratedCode(t *testing.T) {
	for _, api := range kmsg.APIs() {
		for _, m := range []wire.Message{kmsg.NewRequest(api.Key), kmsg.NewResponse(api.Key)} {
			used := msgtest.New(m)
			msgtest.Fill(used, api.MaxVersion, 1)
			fresh, s := layout.Find(m)
			v, _ := layout.Find(used)
			for k := range s.Fields {
				f := &s.Fields[k]
				if name := s.Type.Field(f.Index).Name; name != f.GoName || f.IsSet(fresh) {
					t.Errorf("%T: %s is found at %s, and set: %t", m, f.GoName, name, f.IsSet(fresh))
				}
				f.SetDefault(v)
			}
			*s.UnknownTags(v) = nil
			if !wire.Equal(m, used) {
				t.Errorf("(-want +got):\n%s", msgtest.Diff(m, used))
			}
		}
	}
}

func TestFindEmbeddedMessages(t *testing.T) {
	type byPointer struct{ *kmsg.HeartbeatRequest }
	type byValue struct {
		_ int
		kmsg.HeartbeatRequest
	}
	type byInterface struct{ wire.Request }
	type deep struct{ byPointer }
	m, value := kmsg.NewHeartbeatRequest(), new(byValue)
	for wrapper, want := range map[wire.Message]*kmsg.HeartbeatRequest{
		m: m, byPointer{m}: m, value: &value.HeartbeatRequest, &byInterface{m}: m, deep{byPointer{m}}: m,
		byPointer{}: nil, (*kmsg.HeartbeatRequest)(nil): nil, nil: nil,
	} {
		v, s := layout.Find(wrapper)
		if (s == nil) != (want == nil) || s != nil && (v.Addr().Interface() != any(want) || s.Type != reflect.TypeOf(*m)) {
			t.Errorf("%T: found %v", wrapper, v)
		}
	}
}
