package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A counterpart is where Kafka keeps one version of a shipped message.
type counterpart struct {
	schema  *schema
	version int
}

// counterparts returns Kafka's stable versions, by our name for the message and our version.
func counterparts(theirs []*schema) map[string]map[int]counterpart {
	unstable := make(map[literal]bool) // by API key: only the request says so, and the response follows
	for _, s := range theirs {
		if s.LatestVersionUnstable {
			unstable[s.APIKey] = true
		}
	}
	all := make(map[string]map[int]counterpart)
	for _, s := range theirs {
		name, stable, shift := s.Name, s.ValidVersions, 0
		switch s.Type {
		case "request", "response":
			if unstable[s.APIKey] {
				stable.end--
			}
		case "coordinator-key":
			// Kafka 4 has a schema for each record type. We keep the type as the key's version.
			name = strings.TrimPrefix(name, "Legacy")
			shift, _ = strconv.Atoi(string(s.APIKey)) // a bad key shows as a difference at v0
		}
		if all[name] == nil {
			all[name] = make(map[int]counterpart)
		}
		for v := stable.first; v < stable.end; v++ {
			all[name][v+shift] = counterpart{s, v}
		}
	}
	return all
}

func (r *report) compareSchemas(ours, theirs []*schema) {
	all := counterparts(theirs)
	for _, s := range ours {
		if len(all[s.Name]) == 0 {
			r.note("%s: Kafka has no stable schema of this name", s.Name)
			continue
		}
		r.messages++
		r.compareMessage(s, all[s.Name])
	}
}

func (r *report) compareMessage(s *schema, theirs map[int]counterpart) {
	renamed := make(map[string]string)
	s.renames("", s.Fields, renamed)

	found := make(map[string][]int) // the versions at which each difference shows
	known := slices.Sorted(maps.Keys(theirs))
	for _, v := range known {
		c := theirs[v]
		ours, kafka := s.layout(v, nil), c.schema.layout(c.version, renamed)
		if !strings.HasPrefix(c.schema.Type, "coordinator-") {
			ours[fact{"", "kind"}] = strings.TrimSpace(s.Type + " " + string(s.APIKey))
			kafka[fact{"", "kind"}] = strings.TrimSpace(c.schema.Type + " " + string(c.schema.APIKey))
		}
		if r.earlier {
			// A tagged field can be added to a version that has been released.
			for _, path := range ours.dropTaggedNotIn(kafka) {
				r.note("%s v%d: tagged field %s: from a later release", s.Name, v, path)
			}
		}
		texts := differences(ours, kafka)
		if s.ValidVersions.has(v) {
			r.versions++
		} else {
			texts = append(texts, "not shipped") // the others then say what the version brings
		}
		for _, text := range texts {
			found[text] = append(found[text], v)
		}
	}
	for _, text := range slices.Sorted(maps.Keys(found)) {
		r.differ("%s %s: %s", s.Name, ranges(found[text]), text)
	}

	if dropped := (versions{s.ValidVersions.first, known[0]}); !dropped.empty() {
		r.note("%s %v: dropped by Kafka", s.Name, dropped)
	}
	if later := (versions{known[len(known)-1] + 1, s.ValidVersions.end}); !later.empty() {
		r.note("%s %v: from a later release", s.Name, later)
	}
}

// differences compares two layouts. A field that is at this version in neither, and that one side
// does not know at all, is no difference: it belongs to versions that only the other side has.
func differences(ours, kafka layout) []string {
	var texts []string
	for f, want := range kafka {
		switch got, ok := ours[f]; {
		case ok && got != want:
			texts = append(texts, fmt.Sprintf("%s is %q, in Kafka %q", strings.TrimSpace(f.field+" "+f.property), got, want))
		case !ok && f.property == "type":
			texts = append(texts, fmt.Sprintf("%s (%s) is only in Kafka", f.field, want))
		}
	}
	for f, got := range ours {
		if _, ok := kafka[f]; !ok && f.property == "type" {
			texts = append(texts, fmt.Sprintf("%s (%s) is not in Kafka", f.field, got))
		}
	}
	return texts
}

// ranges writes rising versions briefly: "v0-2, v5".
func ranges(list []int) string {
	var texts []string
	for len(list) > 0 {
		n := 1
		for n < len(list) && list[n] == list[0]+n {
			n++
		}
		texts = append(texts, versions{list[0], list[0] + n}.String())
		list = list[n:]
	}
	return strings.Join(texts, ", ")
}
