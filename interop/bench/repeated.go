package main

import (
	"errors"
	"strconv"

	"github.com/kcodec/kcodec/wire"
)

// A row is one workload against franz-go, with everything reused.
type row struct {
	name                 string
	size                 int
	safe, unsafe, encode match
	copy                 func() // the floor: a plain copy of the bytes
}

// addRows sets up each workload at the version that versionOf gives, unless that is negative.
func addRows(s *suite, scale int, versionOf func(workload) int16) ([]row, error) {
	var rows []row
	for _, w := range workloads {
		if versionOf(w) < 0 || !s.wants(w.name) {
			continue
		}
		sample, err := newSample(w, versionOf(w), scale)
		if err != nil {
			return nil, err
		}
		r := row{name: w.name, size: len(sample.bytes), copy: sample.copyFloor()}
		if sample.version != w.version {
			r.name += " v" + strconv.Itoa(int(sample.version))
		}
		if s.wantsColumn("safe") {
			r.safe = s.match(sample.decode(new(wire.Decoder)))
		}
		if s.wantsColumn("unsafe") {
			r.unsafe = s.match(sample.decode(&wire.Decoder{UnsafeStrings: true}))
		}
		if s.wantsColumn("encode") && !w.decodeOnly {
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

func ratioTable(title string, rows []row) (t *table, safe, encode column) {
	t = newTable(title, "Workload", "Bytes", "Safe", "Unsafe", "Encode")
	var unsafe column
	for _, r := range rows {
		t.add(r.name, strconv.Itoa(r.size), safe.add(r.safe), unsafe.add(r.unsafe), encode.add(r.encode))
	}
	t.summarize(1, safe, unsafe, encode)
	return t, safe, encode
}

// repeated is the best case: one message, again and again.
func repeated(s *suite) (report, error) {
	rows, err := addRows(s, 1, ownVersion)
	return func() []*table {
		t, safe, encode := ratioTable("One message repeated (the best case), against franz-go's kmsg", rows)
		s.results["repeated reused"], s.results["repeated encode"] = safe, encode
		return []*table{t}
	}, err
}

func repeatedCosts(s *suite) (report, error) {
	rows, err := addRows(s, 1, ownVersion)
	floors := addFloors(s, rows)
	return func() []*table {
		t := newTable("One message repeated: kcodec's time in ns, and allocations (kcodec / kmsg)",
			"Workload", "Safe", "Unsafe", "Encode", "Plain copy", "Allocs: safe", "unsafe", "encode")
		for k, r := range rows {
			t.add(r.name, nanos(r.safe.ours), nanos(r.unsafe.ours), nanos(r.encode.ours), nanos(floors[k]),
				allocsCell(r.safe), allocsCell(r.unsafe), allocsCell(r.encode))
		}
		return []*table{t}
	}, err
}

func addFloors(s *suite, rows []row) (floors []*op) {
	for _, r := range rows {
		floors = append(floors, s.add(r.copy))
	}
	return floors
}

func oldVersions(s *suite) (report, error) {
	rows, err := addRows(s, 1, lastClassicVersion)
	return func() []*table {
		t, _, _ := ratioTable("The last versions that are not flexible, against kmsg", rows)
		return []*table{t}
	}, err
}

func tenTimes(s *suite) (report, error) {
	base, errBase := addRows(s, 1, ownVersion)
	rows, err := addRows(s, 10, ownVersion)
	baseFloors, floors := addFloors(s, base), addFloors(s, rows)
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
				growth(r.encode.ours, base[k].encode.ours), growth(floors[k], baseFloors[k]))
		}
		return []*table{t}
	}, errors.Join(errBase, err)
}

// lessReuse has the cases in which a Decoder helps least.
func lessReuse(s *suite) (report, error) {
	samples := map[string]body{}
	var fresh []match
	for _, w := range workloads {
		sample, err := newSample(w, w.version, 1)
		if err != nil {
			return nil, err
		}
		samples[w.name], fresh = sample, append(fresh, s.match(sample.decodeFresh()))
	}
	inTurn := s.match(alternate(samples["join-req"], samples["sync-req"], samples["commit-small"], samples["leave-req"]))
	return func() []*table {
		t := newTable("Less reuse, against kmsg", "Workload", "Decode", "Allocs (kcodec / kmsg)")
		t.add("alternate", ratioCell(inTurn), allocsCell(inTurn))
		for k, m := range fresh {
			t.add("new message, nil Decoder: "+workloads[k].name, ratioCell(m), allocsCell(m))
		}
		return []*table{t}
	}, nil
}
