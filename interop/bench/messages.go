package main

import (
	"strconv"

	"github.com/kcodec/kcodec/wire"
)

// A report makes a part's tables, once its ops have been measured.
type report func() []*table

// A row is one workload against franz-go, with everything reused.
type row struct {
	name                 string
	size                 int
	safe, unsafe, encode match
	floor                *op
}

// addRows sets up each workload at the version that versionOf gives, unless that is negative.
func addRows(s *suite, scale int, versionOf func(workload) int16) ([]row, error) {
	var rows []row
	for _, w := range workloads {
		if versionOf(w) < 0 {
			continue
		}
		sample, err := newSample(w, versionOf(w), scale)
		if err != nil {
			return nil, err
		}
		r := row{name: w.name, size: len(sample.bytes), floor: s.add(sample.copyFloor())}
		if sample.version != w.version {
			r.name += " v" + strconv.Itoa(int(sample.version))
		}
		r.safe = s.match(sample.decode(new(wire.Decoder)))
		r.unsafe = s.match(sample.decode(&wire.Decoder{UnsafeStrings: true}))
		if !w.decodeOnly {
			r.encode = s.match(sample.encode())
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func ownVersion(w workload) int16 { return w.version }

// lastClassicVersion is the newest version that is not flexible, or -1 if the workload is that old.
func lastClassicVersion(w workload) int16 {
	schema, version := w.build(1).Schema(), w.version
	if !schema.Flexible(version) {
		return -1
	}
	for schema.Flexible(version) {
		version--
	}
	return version
}

func ratioTable(title string, rows []row) *table {
	t := newTable(title, "Workload", "Bytes", "Safe", "Unsafe", "Encode")
	var safe, unsafe, encode column
	for _, r := range rows {
		t.add(r.name, strconv.Itoa(r.size), safe.add(r.safe), unsafe.add(r.unsafe), encode.add(r.encode))
	}
	t.summarize(1, safe, unsafe, encode)
	return t
}

func costTable(rows []row) *table {
	t := newTable("kcodec's time in ns, and allocations (kcodec / kmsg)",
		"Workload", "Safe", "Unsafe", "Encode", "Plain copy", "Allocs: safe", "unsafe", "encode")
	for _, r := range rows {
		t.add(r.name, nanos(r.safe.ours), nanos(r.unsafe.ours), nanos(r.encode.ours), nanos(r.floor),
			allocsCell(r.safe), allocsCell(r.unsafe), allocsCell(r.encode))
	}
	return t
}

func oldVersions(s *suite, _ []row) (report, error) {
	rows, err := addRows(s, 1, lastClassicVersion)
	return func() []*table {
		return []*table{ratioTable("The last versions that are not flexible, against kmsg", rows)}
	}, err
}

func tenTimes(s *suite, base []row) (report, error) {
	rows, err := addRows(s, 10, ownVersion)
	return func() []*table {
		t := newTable("Ten times the size: kcodec's time for a byte, over that at the plain size",
			"Workload", "Bytes", "Safe", "Unsafe", "Encode", "Plain copy")
		for k, r := range rows {
			growth := func(large, small *op) string {
				if large == nil {
					return ""
				}
				return times(large.ns / float64(r.size) / (small.ns / float64(base[k].size)))
			}
			t.add(r.name, strconv.Itoa(r.size), growth(r.safe.ours, base[k].safe.ours), growth(r.unsafe.ours, base[k].unsafe.ours),
				growth(r.encode.ours, base[k].encode.ours), growth(r.floor, base[k].floor))
		}
		return []*table{t}
	}, err
}

// lessReuse has the cases in which a Decoder helps least.
func lessReuse(s *suite, _ []row) (report, error) {
	samples := map[string]sample{}
	var fresh []match
	for _, w := range workloads {
		sample, err := newSample(w, w.version, 1)
		if err != nil {
			return nil, err
		}
		samples[w.name], fresh = sample, append(fresh, s.match(sample.decodeFresh()))
	}
	inTurn := s.match(alternate(samples["join-req"], samples["sync-req"], samples["commit-small"], samples["leave-req"]))
	neverSeen := s.match(newStrings(samples["join-resp"]))
	return func() []*table {
		t := newTable("Less reuse, against kmsg", "Workload", "Decode", "Allocs (kcodec / kmsg)")
		t.add("alternate", ratioCell(inTurn), allocsCell(inTurn))
		neverSeen.ours.allocs /= newStringsBatch
		neverSeen.peer.allocs /= newStringsBatch
		t.add("new-strings", ratioCell(neverSeen), allocsCell(neverSeen))
		for k, m := range fresh {
			t.add("new message, nil Decoder: "+workloads[k].name, ratioCell(m), allocsCell(m))
		}
		return []*table{t}
	}, nil
}

func recordSets(s *suite, _ []row) (report, error) {
	rows, err := recordRows()
	var ops [][4]*op
	for _, r := range rows {
		ops = append(ops, [4]*op{s.add(r.ours), s.add(r.kgo), s.add(r.kmsgLoop), s.add(r.floor)})
	}
	return func() []*table {
		t := newTable("Records, against franz-go", "Workload", "Bytes", "kgo", "kmsg loop", "kcodec ns", "Checksum ns", "Allocs (kcodec / kgo)")
		for k, r := range rows {
			ours, kgo, loop, floor := ops[k][0], ops[k][1], ops[k][2], ops[k][3]
			t.add(r.name, strconv.Itoa(r.size), ratioCell(match{ours, kgo}), ratioCell(match{ours, loop}), nanos(ours), nanos(floor), allocsCell(match{ours, kgo}))
		}
		return []*table{t}
	}, err
}
