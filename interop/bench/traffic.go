package main

import (
	"fmt"
	"slices"
	"strconv"

	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// trafficLen is the number of different messages in a varied workload.
const trafficLen = 256

// traffic is bodies that are taken in turn. Each of its jobs is one pass, for kcodec and for franz-go.
type traffic []body

// A source makes the traffic of one workload.
type source struct {
	name string
	make func(*world) (traffic, error)
}

// generated is a source of the first trafficLen different messages that build gives.
func generated(name string, version int16, build func(*world) message) source {
	return source{name, func(w *world) (t traffic, err error) {
		for seen := map[string]bool{}; len(t) < trafficLen; {
			b, err := encodeBody(build(w), version)
			if err != nil {
				return nil, err
			}
			if !seen[string(b.bytes)] {
				seen[string(b.bytes)], t = true, append(t, b)
			}
		}
		return t, nil
	}}
}

// decodeReused decodes into one message for each type, with one Decoder.
func (t traffic) decodeReused() (ours, peer func()) {
	d, ms, fs := new(wire.Decoder), make([]wire.Message, len(t)), make([]franzMessage, len(t))
	for k := range t {
		b := &t[k]
		if first := slices.IndexFunc(t, func(other body) bool { return other.messageType == b.messageType }); first < k {
			ms[k], fs[k] = ms[first], fs[first]
		} else {
			ms[k], fs[k] = b.newOurs(), b.newFranz()
		}
		must(b.checkOurs(d, ms[k]))
	}
	oneVersion := !slices.ContainsFunc(t, func(b body) bool { return b.version != t[0].version })
	ours = func() {
		for k, m := range ms {
			_, err := m.Decode(d, t[k].bytes, t[k].version)
			must(err)
		}
	}
	return ours, func() {
		for k, f := range fs {
			if !oneVersion {
				f.SetVersion(t[k].version)
			}
			must(f.ReadFrom(t[k].bytes))
		}
	}
}

// decodeNew decodes each body into a new message. Neither side converts one interface to another.
func (t traffic) decodeNew(d *wire.Decoder) (ours, peer func()) {
	ours = func() {
		for k := range t {
			var err error
			if b := &t[k]; b.request {
				_, err = kmsg.NewRequest(b.key).Decode(d, b.bytes, b.version)
			} else {
				_, err = kmsg.NewResponse(b.key).Decode(d, b.bytes, b.version)
			}
			must(err)
		}
	}
	return ours, func() {
		for k := range t {
			if b := &t[k]; b.request {
				f := franz.RequestForKey(int16(b.key))
				f.SetVersion(b.version)
				must(f.ReadFrom(b.bytes))
			} else {
				f := franz.ResponseForKey(int16(b.key))
				f.SetVersion(b.version)
				must(f.ReadFrom(b.bytes))
			}
		}
	}
}

// encode writes the decoded messages into one buffer.
func (t traffic) encode() (ours, peer func()) {
	ms, fs := make([]wire.Message, len(t)), make([]franzMessage, len(t))
	var buf []byte
	for k := range t {
		ms[k], fs[k] = t[k].decoded()
		buf = slices.Grow(buf, len(t[k].bytes))
	}
	ours = func() {
		for k, m := range ms {
			_, err := m.AppendTo(buf, t[k].version)
			must(err)
		}
	}
	return ours, func() {
		for _, f := range fs {
			f.AppendTo(buf)
		}
	}
}

func (t traffic) meanSize() int {
	sum := 0
	for _, b := range t {
		sum += len(b.bytes)
	}
	return sum / len(t)
}

// A trafficRow is one varied workload against franz-go.
type trafficRow struct {
	name                  string
	size                  int
	reused, fresh, encode match
}

func addTraffic(s *suite, sources []source) (rows []trafficRow, err error) {
	for _, src := range sources {
		if !s.wants(src.name) {
			continue
		}
		t, err := src.make(newWorld(s.seed))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", src.name, err)
		}
		r := trafficRow{name: src.name, size: t.meanSize()}
		if s.wantsColumn("reused") {
			r.reused = s.match(t.decodeReused()).per(len(t))
		}
		if s.wantsColumn("new") {
			r.fresh = s.match(t.decodeNew(new(wire.Decoder))).per(len(t))
		}
		if s.wantsColumn("encode") {
			r.encode = s.match(t.encode()).per(len(t))
		}
		rows = append(rows, r)
	}
	return rows, nil
}

// trafficTable gives the ratios, and then kcodec's time and both sides' allocations for a message.
func trafficTable(title string, rows []trafficRow) (t *table, reused, fresh, encode column) {
	t = newTable(title, "Workload", "Bytes", "Reused", "New", "Encode", "ns: reused", "new", "encode", "Allocs: reused", "new", "encode")
	for _, r := range rows {
		t.add(r.name, strconv.Itoa(r.size), reused.add(r.reused), fresh.add(r.fresh), encode.add(r.encode),
			nanos(r.reused.ours), nanos(r.fresh.ours), nanos(r.encode.ours),
			allocsCell(r.reused), allocsCell(r.fresh), allocsCell(r.encode))
	}
	t.summarize(1, reused, fresh, encode)
	return t, reused, fresh, encode
}
