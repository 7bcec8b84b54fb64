package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// Strings that the Decoder has not seen, and copies and comparisons of messages.

func init() {
	register(
		joinResponses.feature("strings/new-members", "kmsg", newMemberIDs),
		joinResponses.feature("strings/new-connection/join-resp", "kmsg", newConnections),
		metadataAnswers.feature("strings/new-connection/metadata-resp", "kmsg", newConnections),
	)
	for _, src := range []sizedSource{commits, joinResponses, metadataAnswers} {
		register(src.feature("clone/"+src.name, "kmsg, encoding and decoding", clones))
	}
	register(metadataAnswers.feature("equal/metadata-resp", "reflect.DeepEqual on kmsg", comparisons))
}

// newIDsInARun is enough to fill the Decoder's table and empty it again, so that no round escapes
// that cost.
const newIDsInARun = 100_000

// newMemberIDs decodes a JoinGroup response whose member ids never repeat, through one Decoder.
func newMemberIDs(t traffic) job {
	b := t[0]
	m, f := b.decoded()
	var serialsAt []int
	for _, member := range m.(*kmsg.JoinGroupResponse).Members {
		serialsAt = append(serialsAt, bytes.LastIndex(b.bytes, []byte(member.MemberID))+len(member.MemberID)-8)
	}
	responses := newIDsInARun / len(serialsAt)
	renewing := func(decode func(src []byte)) func() {
		src, serial := slices.Clone(b.bytes), uint64(0)
		return func() {
			for range responses {
				serial++
				for _, at := range serialsAt {
					binary.BigEndian.PutUint64(src[at:], serial)
				}
				decode(src)
			}
		}
	}
	d := new(wire.Decoder)
	ours := renewing(func(src []byte) {
		_, err := m.Decode(d, src, b.version)
		must(err)
	})
	peer := renewing(func(src []byte) { must(f.ReadFrom(src)) })
	return job{
		ours:  side{ours, func() []byte { return appendOurs(nil, m, b.version) }},
		peer:  side{peer, func() []byte { return f.AppendTo(nil) }},
		items: responses,
	}
}

// newConnections decodes each body into a new message, with a new Decoder.
func newConnections(t traffic) job {
	ours := func(out *transcript) {
		for k := range t {
			m := t[k].newOurs()
			_, err := m.Decode(new(wire.Decoder), t[k].bytes, t[k].version)
			must(err)
			out.addOurs(m, t[k].version)
		}
	}
	peer := func(out *transcript) {
		for k := range t {
			f := t[k].newFranz()
			must(f.ReadFrom(t[k].bytes))
			out.addFranz(f)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(t)}
}

// clones copies messages. The peer's copy points into its bytes, so those are new each time.
func clones(t traffic) job {
	ms, fs := decodedAs[wire.Message, franzMessage](t)
	ours := func(out *transcript) {
		for k, m := range ms {
			out.addOurs(wire.Clone(m), t[k].version)
		}
	}
	peer := func(out *transcript) {
		for k, f := range fs {
			copied := t[k].newFranz()
			must(copied.ReadFrom(f.AppendTo(nil)))
			out.addFranz(copied)
		}
	}
	return job{transcribed(ours), transcribed(peer), len(t)}
}

// comparisons compares each message with an equal one, and with the next, which differs.
func comparisons(t traffic) job {
	ms, fs := decodedAs[wire.Message, franzMessage](t)
	otherMs, otherFs := decodedAs[wire.Message, franzMessage](t)
	comparing := func(equal func(a, b int) bool) side {
		return transcribed(func(out *transcript) {
			for k := range t {
				same, next := equal(k, k), len(t) > 1 && equal(k, (k+1)%len(t))
				if out != nil {
					out.add(fmt.Append(nil, same, next))
				}
			}
		})
	}
	ours := comparing(func(a, b int) bool { return wire.Equal(ms[a], otherMs[b]) })
	peer := comparing(func(a, b int) bool { return reflect.DeepEqual(fs[a], otherFs[b]) })
	return job{ours, peer, len(t)}
}
