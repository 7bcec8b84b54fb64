package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// javaWarmUp is how long Java runs each job before any is timed.
const javaWarmUp = 2 * time.Second

// A languageRow is one job, done by every side.
type languageRow struct {
	name         string
	codec        record.Compression
	match            // kcodec, and franz-go
	fresh, limit *op // kcodec with a new message each time, and the work that no codec can avoid
	peers        []*op
}

// A comparison is the part that sets kcodec beside codecs in other languages.
type comparison struct {
	*suite
	*peers
	rows []languageRow
}

func languages(s *suite) (report, error) {
	ps, err := startPeers()
	if err != nil {
		return nil, err
	}
	c := &comparison{suite: s, peers: ps}
	for _, src := range []source{
		generated("commit", 9, func(w *world) message { return w.commit(w.members[0], false) }),
		generated("join-resp", 9, (*world).joinResponse),
		generated("metadata-resp", 12, (*world).metadataResponse),
		generated("fetch-resp", 16, (*world).opaqueFetchResponse),
	} {
		if err := c.addMessages(src); err != nil {
			return nil, err
		}
	}
	for codec := record.Uncompressed; codec <= record.Zstd; codec++ {
		for _, shape := range commonShapes {
			if err := c.addRecords(shape, codec); err != nil {
				return nil, err
			}
		}
	}
	for range 2 { // a later job can undo what was compiled for an earlier one
		for _, r := range c.rows {
			for start := time.Now(); time.Since(start) < javaWarmUp/2; {
				r.peers[0].remote(10)
			}
		}
	}
	return c.report, nil
}

// opaqueFetchResponse has no records that look like magic 2, which krabka-protocol would parse.
func (w *world) opaqueFetchResponse() message {
	const atMagic = 16
	m := w.fetchResponse().(*kmsg.FetchResponse)
	for _, t := range m.Responses {
		for _, p := range t.Partitions {
			if len(p.Records) > atMagic {
				p.Records[atMagic] = 0
			}
		}
	}
	return m
}

func (c *comparison) addMessages(src source) error {
	if !c.wants(src.name) {
		return nil
	}
	t, err := src.make(newWorld(c.seed))
	if err != nil {
		return err
	}
	var bodies [][]byte
	for _, b := range t {
		bodies = append(bodies, b.bytes)
	}
	buf := slices.Concat(bodies...)
	limit := c.add(func() {
		for _, b := range bodies {
			copy(buf, b)
		}
	})
	fresh, _ := t.decodeNew(new(wire.Decoder))
	job := fmt.Sprint(" ", t[0].newOurs().Schema().Name, " ", t[0].version, " ", src.name)
	c.addRow(languageRow{name: "decode " + src.name, match: c.match(t.decodeReused()), fresh: c.add(fresh), limit: limit}, "decode"+job, len(buf), len(t))
	c.addRow(languageRow{name: "encode " + src.name, match: c.match(t.encode()), limit: limit}, "encode"+job, len(buf), len(t))
	return c.write(src.name, bodies...)
}

func (c *comparison) addRecords(shape recordShape, codec record.Compression) error {
	name := shape.name
	if codec != record.Uncompressed {
		name += "-" + codec.String()
	}
	if !c.wants(name) {
		return nil
	}
	batches := shape.batches(c.seed)
	set, err := c.compressed(name, (&builderWriter{batches: batches}).write(), codec.String())
	if err != nil {
		return err
	}
	want := expect(batches)
	ours, kgo := want.checked(newScannerReader(set)), want.checked(newKgoReader(set, len(want.records)))
	var scanner record.Scanner
	checksums := func() {
		for scanner.Reset(set); scanner.NextBatch(); {
		}
		must(scanner.Err())
	}
	c.addRow(languageRow{name: "read " + name, codec: codec, match: c.match(ours, kgo), limit: c.add(checksums)}, "read records 0 "+name, want.sum, len(batches))
	if want.err != nil {
		return fmt.Errorf("%s: %w", name, want.err)
	}
	return c.write(name, set)
}

// addRow adds the peers' ops to a row, whose job has that sum and that many items.
func (c *comparison) addRow(r languageRow, job string, sum, items int) {
	for _, p := range c.all {
		r.peers = append(r.peers, p.op(job, sum))
	}
	for _, o := range append([]*op{r.ours, r.peer, r.fresh, r.limit}, r.peers...) {
		if o != nil {
			o.items = items
		}
	}
	c.ops, c.rows = append(c.ops, r.peers...), append(c.rows, r)
}

func (c *comparison) report() []*table {
	sides := []string{"franz-go"}
	for _, p := range c.all {
		sides = append(sides, p.name)
	}
	t := newTable("Other languages", slices.Concat([]string{"ns for a message or a batch", "kcodec (new)"}, sides, []string{"Limit"})...)
	var wins []string
	noteWin := func(job string, winners []string) {
		if len(winners) > 0 {
			wins = append(wins, job+" ("+strings.Join(winners, ", ")+")")
		}
	}
	for _, r := range c.rows {
		cells := []string{r.name, nanos(r.ours)}
		if r.fresh != nil {
			cells[1] += " (" + nanos(r.fresh) + ")"
		}
		var winners, freshWinners []string
		for k, o := range append([]*op{r.peer}, r.peers...) {
			cells = append(cells, nanos(o))
			switch {
			case o == nil:
			case o.ns < r.ours.ns:
				winners = append(winners, sides[k])
			case r.fresh != nil && o.ns < r.fresh.ns:
				freshWinners = append(freshWinners, sides[k])
			}
		}
		t.add(append(cells, nanos(r.limit))...)
		noteWin(r.name, winners)
		noteWin(r.name+" into a new message", freshWinners)
		if r.codec != record.Uncompressed && r.peer != nil {
			c.results[r.codec.String()] = append(c.results[r.codec.String()], r.ratio())
		}
	}
	c.verdict = "No peer is faster than kcodec at any of these jobs."
	if len(wins) > 0 {
		c.verdict = "A peer is faster than kcodec at: " + strings.Join(wins, "; ") + "."
	}
	t.note = c.verdict + "\nThe peers are " + c.setting + "."
	return []*table{t}
}
