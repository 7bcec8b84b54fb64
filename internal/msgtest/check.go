package msgtest

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/wire"
)

// A Checker holds the properties that every generated message must have. It keeps its Decoders
// and a used message of each type between checks, as a program would. Every buffer lies
// beside a guard page.
type Checker struct {
	NoPairs bool // the schemas may lack Replaces, so the table engine would refuse less

	safe, unsafe wire.Decoder
	used         map[*wire.Schema]wire.Message
	engines      map[*wire.Schema]*byTable
}

func (c *Checker) usedMessage(m wire.Message) wire.Message {
	if c.used == nil {
		c.used, c.unsafe.UnsafeStrings = map[*wire.Schema]wire.Message{}, true
	}
	if c.used[m.Schema()] == nil {
		c.used[m.Schema()] = New(m)
	}
	return c.used[m.Schema()]
}

// Value checks that m has the bytes that its schema calls for, in any room, and comes back from
// them. It returns the bytes.
func (c *Checker) Value(t testing.TB, m wire.Message, version int16) []byte {
	t.Helper()
	want := encodeByReference(m, version).out
	if size := m.EncodedSize(version); size != len(want) {
		t.Fatalf("EncodedSize = %d, want %d", size, len(want))
	}
	const before, filler = "ab", 0xa5
	for _, room := range []int{0, len(want) / 2, max(len(want)-1, 0), len(want), len(want) + 200} {
		for buf := range guard.Sides(append([]byte(before), bytes.Repeat([]byte{filler}, room)...)) {
			got, err := m.AppendTo(buf[:len(before)], version)
			if err != nil || string(got) != before+string(want) {
				t.Fatalf("AppendTo with room for %d = %x, %v\nwant %x", room, got, err, before+string(want))
			}
			if after := buf[len(before)+min(room, len(want)):]; bytes.Count(after, []byte{filler}) != len(after) {
				t.Fatalf("AppendTo with room for %d wrote past its end", room)
			}
		}
	}
	got := c.Bytes(t, m, version, want)
	if got == nil {
		t.Fatalf("%x does not decode", want)
	}
	if diff := Diff(m, got); diff != "" {
		t.Fatalf("round trip (-want +got):\n%s", diff)
	}
	return want
}

// Bytes checks what must hold for any input, as a message of m's type. It returns the decoded
// message, or nil if src is refused.
func (c *Checker) Bytes(t testing.TB, m wire.Message, version int16, src []byte) wire.Message {
	t.Helper()
	fresh := New(m)
	rest, err := fresh.Decode(nil, guard.Copy(t, src), version)
	if err != nil {
		checkLocated(t, err, len(src))
	}
	// The second turn of each Decoder finds its strings expected, and the slices at their lengths.
	used := c.usedMessage(m)
	for _, d := range []*wire.Decoder{&c.unsafe, &c.safe} {
		for buf := range guard.Sides(src) {
			usedRest, usedErr := used.Decode(d, buf, version)
			if !sameError(err, usedErr) || !bytes.Equal(rest, usedRest) {
				t.Fatalf("a new message gives %x, %v; a used one %x, %v", rest, err, usedRest, usedErr)
			}
			if diff := Diff(fresh, used); diff != "" {
				t.Fatalf("UnsafeStrings %t (-new +used):\n%s", d.UnsafeStrings, diff)
			}
		}
	}
	c.compareEngines(t, fresh, version, src, rest, err)
	if err != nil {
		return nil
	}
	c.checkStringsSurvive(t, fresh, version, src)

	encoded, err := fresh.AppendTo(nil, version)
	if err != nil || len(encoded) != fresh.EncodedSize(version) {
		t.Fatalf("what decoded encodes to %d bytes, %v; EncodedSize is %d", len(encoded), err, fresh.EncodedSize(version))
	}
	again := New(m)
	if rest, err := again.Decode(nil, encoded, version); err != nil || len(rest) != 0 {
		t.Fatalf("decoding again leaves %x, %v", rest, err)
	}
	if diff := looseDiff(fresh, again); diff != "" {
		t.Fatalf("decoding again (-first +second):\n%s", diff)
	}
	return fresh
}

func sameError(a, b error) bool {
	return (a == nil) == (b == nil) && (a == nil || a.Error() == b.Error())
}

func checkLocated(t testing.TB, err error, size int) {
	t.Helper()
	var located *wire.Error
	if !errors.As(err, &located) || located.Field == "" || located.Offset < 0 || located.Offset > size {
		t.Fatalf("error without a place in the %d bytes: %v", size, err)
	}
}

func (c *Checker) checkStringsSurvive(t testing.TB, want wire.Message, version int16, src []byte) {
	t.Helper()
	for _, d := range []*wire.Decoder{nil, &c.safe} {
		m, buf := New(want), bytes.Clone(src)
		_, err := m.Decode(d, buf, version)
		for k := range buf {
			buf[k] ^= 0xff
		}
		if err != nil || !slices.Equal(stringsOf(want), stringsOf(m)) {
			t.Fatalf("after src changed, the strings are %q, %v; want %q", stringsOf(m), err, stringsOf(want))
		}
	}
}

// Truncations checks that each start of m's bytes is refused, with the field in which it ends, and
// leaves what was read before.
func (c *Checker) Truncations(t testing.TB, m wire.Message, version int16) {
	t.Helper()
	r, used := encodeByReference(m, version), c.usedMessage(m)
	for cut := range r.out {
		var err error
		for buf := range guard.Sides(r.out[:cut]) {
			_, err = used.Decode([]*wire.Decoder{nil, &c.safe, &c.unsafe}[cut%3], buf, version)
			if diff := Diff(r.startOf(m, cut), used); diff != "" {
				t.Fatalf("cut at %d: %v (-want +got):\n%s", cut, err, diff)
			}
			break // the copy that ends at the guard page
		}
		var located *wire.Error
		if !errors.As(err, &located) || !errors.Is(err, wire.ErrTruncated) || located.Message != m.Schema().Name || located.Version != version {
			t.Fatalf("cut at %d of %d: %v", cut, len(r.out), err)
		}
		if start, ok := r.starts[located.Field]; !ok || start != located.Offset || start > cut {
			t.Fatalf("cut at %d: %v; but that field starts at %d (%t)", cut, err, start, ok)
		}
		// An array may be blamed for its count, and a tag section for a tag after a known one.
		if strings.Contains(err.Error(), "a count of") || strings.HasSuffix(located.Field, "UnknownTags") {
			continue
		}
		for path, start := range r.starts {
			if located.Offset < start && start <= cut {
				t.Fatalf("cut at %d: %v; but %s starts at %d", cut, err, path, start)
			}
		}
	}
}

// Guarded has a warm message meet a guard page after each of m's bytes, in decoding and in encoding.
func (c *Checker) Guarded(t testing.TB, m wire.Message, version int16) {
	t.Helper()
	whole, used := encodeByReference(m, version).out, c.usedMessage(m)
	for n := range len(whole) + 1 {
		for buf := range guard.Sides(whole[:n]) {
			for _, d := range []*wire.Decoder{&c.safe, &c.unsafe} {
				_, warm := used.Decode(d, whole, version)
				if _, err := used.Decode(d, buf, version); warm != nil || errors.Is(err, wire.ErrTruncated) != (n < len(whole)) {
					t.Fatalf("%d of %d bytes: %v, %v", n, len(whole), warm, err)
				}
			}
			if out, err := m.AppendTo(buf[:0], version); err != nil || !bytes.Equal(out, whole) {
				t.Fatalf("with room for %d: %x, %v", n, out, err)
			}
		}
	}
}

// Damage runs Bytes on n copies of src, each with a few bytes changed.
func (c *Checker) Damage(t testing.TB, m wire.Message, version int16, src []byte, n int) {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(len(src)), uint64(version)))
	for ; n > 0 && len(src) > 0; n-- {
		damaged := slices.Clone(src)
		for range 1 + random.IntN(2) {
			at := random.IntN(len(src))
			damaged[at] = []byte{0, 1, 2, 0x7f, 0x80, 0xff, damaged[at] + 1, damaged[at] - 1}[random.IntN(8)]
		}
		c.Bytes(t, m, version, damaged)
	}
}
