package msgtest

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
	"github.com/kcodec/kcodec/wire/impl/tabledriven"
)

// A byTable runs the table engine on a message's struct, whichever engine the message itself has.
type byTable struct {
	table   tabledriven.Codec
	used    wire.Message
	decoder wire.Decoder
}

func (c *Checker) engine(m wire.Message) *byTable {
	if c.engines == nil {
		c.engines = map[*wire.Schema]*byTable{}
	}
	if c.engines[m.Schema()] == nil {
		c.engines[m.Schema()] = &byTable{table: tabledriven.Codec{Schema: m.Schema(), Message: m}, used: zero(m)}
	}
	return c.engines[m.Schema()]
}

func zero(m wire.Message) wire.Message {
	return reflect.New(reflect.TypeOf(m).Elem()).Interface().(wire.Message)
}

// compareEngines checks that the table engine gives what want's own Decode has made of src, and
// that both encode the value alike at another version, which may refuse it.
func (c *Checker) compareEngines(t testing.TB, want wire.Message, version int16, src, wantRest []byte, wantErr error) {
	t.Helper()
	e := c.engine(want)
	for buf := range guard.Sides(src) {
		rest, err := e.table.Decode(e.used, &e.decoder, buf, version)
		if !sameError(err, wantErr) || !bytes.Equal(rest, wantRest) {
			t.Fatalf("the message gives %x, %v; the table engine %x, %v", wantRest, wantErr, rest, err)
		}
		if diff := Diff(want, e.used); diff != "" {
			t.Fatalf("decoded (-by the message +by the table engine):\n%s", diff)
		}
	}
	if wantErr != nil {
		return
	}
	c.compareEncoding(t, want, version)
	if s := want.Schema(); !c.NoPairs {
		c.compareEncoding(t, want, s.MinVersion+int16(len(src)%int(s.MaxVersion-s.MinVersion+1)))
	}
}

func (c *Checker) compareEncoding(t testing.TB, m wire.Message, version int16) {
	t.Helper()
	table := &c.engine(m).table
	want, wantErr := m.AppendTo(nil, version)
	for buf := range guard.Sides(make([]byte, len(want))) {
		got, err := table.AppendTo(m, buf[:0], version)
		if !sameError(err, wantErr) || !bytes.Equal(got, want) || err == nil && table.EncodedSize(m, version) != len(want) {
			t.Fatalf("at v%d the message gives %x, %v;\nthe table engine %x, %v, of size %d", version, want, wantErr, got, err, table.EncodedSize(m, version))
		}
	}
}

// Engines checks what decoded values do not show: that the table engine and m's own code have the
// same defaults, treat an empty literal alike, and allocate as often to decode src.
func (c *Checker) Engines(t testing.TB, m wire.Message, version int16, src []byte) {
	t.Helper()
	table, reset := &c.engine(m).table, zero(m)
	value, s := layout.Find(reset)
	s.SetDefaultsAt(mem.OfValue(value))
	if diff := Diff(New(m), reset); diff != "" {
		t.Fatalf("defaults (-by the message +by its schema):\n%s", diff)
	}
	c.compareEncoding(t, reset, version)
	c.compareEncoding(t, zero(m), version)

	d := &wire.Decoder{UnsafeStrings: true}
	own := testing.AllocsPerRun(3, func() { _, _ = zero(m).Decode(d, src, version) })
	engine := testing.AllocsPerRun(3, func() { _, _ = table.Decode(zero(m), d, src, version) })
	if own != engine {
		t.Fatalf("a new message takes %v allocations by its own code, and %v by the table engine", own, engine)
	}
}
