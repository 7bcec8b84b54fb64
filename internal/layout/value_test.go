package layout_test

import (
	"testing"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/kmsg"
)

func TestAccessorsReachTheirFields(t *testing.T) {
	m := kmsg.NewOffsetCommitRequest()
	_, s := layout.Find(m)
	at := mem.Of(m)
	if s.Named("GroupID").ValueAt(at).Text() != &m.GroupID ||
		s.Named("GroupInstanceID").ValueAt(at).NullText() != &m.GroupInstanceID ||
		s.Named("GroupInstanceID").ValidAt(at) != &m.GroupInstanceID.Valid ||
		s.Named("RetentionTimeMs").ValueAt(at).Int64() != &m.RetentionTimeMs ||
		s.Named("Topics").ListAt(at) != mem.ListOf(&m.Topics) ||
		s.UnknownTagsAt(at) != &m.UnknownTags || s.StorageAt(at) != &m.Storage {
		t.Error("an accessor points elsewhere")
	}
	generation := s.Named("GenerationIDOrMemberEpoch").ValueAt(at)
	generation.SetBits(1<<40 - 2)
	if m.GenerationIDOrMemberEpoch != -2 || generation.Int() != -2 {
		t.Errorf("the generation is %d, and is read as %d", m.GenerationIDOrMemberEpoch, generation.Int())
	}
}

func TestAccessorsRefuseOtherTypes(t *testing.T) {
	if !mem.Checked {
		t.Skip("it needs the tag purego, or the race detector")
	}
	m := kmsg.NewOffsetCommitRequest()
	_, s := layout.Find(m)
	at := mem.Of(m)
	group, topics := s.Named("GroupID"), s.Named("Topics")
	for name, misuse := range map[string]func(){
		"a string as bytes":           func() { group.ValueAt(at).Bytes() },
		"a string as a number":        func() { group.ValueAt(at).Bits64() },
		"a string as a struct":        func() { group.ValueAt(at).Struct() },
		"a string as a nullable one":  func() { group.ValueAt(at).NullText() },
		"a string as an array":        func() { group.ListAt(at) },
		"Valid of a required string":  func() { group.ValidAt(at) },
		"an int64 as an int32":        func() { s.Named("RetentionTimeMs").ValueAt(at).Int32() },
		"an array as one value":       func() { topics.ValueAt(at) },
		"structs as int32s":           func() { topics.Int32sAt(at) },
		"the Storage of an inner one": func() { topics.Child.StorageAt(at) },
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s does not panic", name)
				}
			}()
			misuse()
		}()
	}
}
