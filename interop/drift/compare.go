package main

import (
	"cmp"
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

// otherNames maps Kafka's name for a message to ours.
var otherNames = map[string]string{
	"LegacyOffsetCommitKey":              "OffsetCommitKey", // record type 0, which is a version here
	"ListClientMetricsResourcesRequest":  "ListConfigResourcesRequest",
	"ListClientMetricsResourcesResponse": "ListConfigResourcesResponse",
}

// formerFields maps the paths that fields had in Kafka 3.9 to the ones that we ship.
var formerFields = map[string]map[string]string{
	"VoteRequest": {
		"Topics.Partitions.CandidateEpoch":       "Topics.Partitions.ReplicaEpoch",
		"Topics.Partitions.CandidateId":          "Topics.Partitions.ReplicaId",
		"Topics.Partitions.CandidateDirectoryId": "Topics.Partitions.ReplicaDirectoryId",
	},
	"ListConfigResourcesResponse": {
		"ClientMetricsResources": "ConfigResources",
		"ConfigResources.Name":   "ConfigResources.ResourceName",
	},
}

// stableVersions lists Kafka's stable versions, by our name for the message.
func stableVersions(theirs []*schema) map[string][]counterpart {
	unstable := make(map[literal]bool) // by API key: only the request says so, and the response follows
	for _, s := range theirs {
		if s.LatestVersionUnstable {
			unstable[s.APIKey] = true
		}
	}
	all := make(map[string][]counterpart)
	for _, s := range theirs {
		stable := s.ValidVersions
		// Version 0 of the share APIs was never stable, and later releases have dropped it.
		sharePreview := stable.end == 1 && strings.HasPrefix(s.Name, "Share")
		if (s.Type == "request" || s.Type == "response") && unstable[s.APIKey] && !sharePreview {
			stable.end--
		}
		switch {
		case s.Name == "LegacyOffsetCommitValue":
			continue // OffsetCommitValue has a version 0 too
		case s.Type == "data" && strings.HasPrefix(s.Name, "ShareGroup"):
			continue // drafts in Kafka 3.9, which had no share groups
		}
		name := cmp.Or(otherNames[s.Name], s.Name)
		for v := stable.first; v < stable.end; v++ {
			all[name] = append(all[name], counterpart{s, v})
		}
	}
	return all
}

// recordType returns the record type of a coordinator's key at a version. Before Kafka 4, and in
// two keys of ours, the version is the type.
func (s *schema) recordType(version int) int {
	last, err := strconv.Atoi(string(s.APIKey))
	if err != nil {
		return version
	}
	return last - (s.ValidVersions.end - 1 - version)
}

// kind gives a message's type with its API key or record type.
func (s *schema) kind(version int, isKey bool) string {
	if isKey {
		return fmt.Sprint("coordinator-key ", s.recordType(version))
	}
	return strings.TrimSpace(s.Type + " " + string(s.APIKey))
}

func (r *report) compareSchemas(ours, theirs []*schema) {
	all := stableVersions(theirs)
	for _, s := range ours {
		byOurVersion := make(map[int]counterpart)
		for _, c := range all[s.Name] {
			version := c.version
			if s.Type == "coordinator-key" {
				version = min(c.schema.recordType(c.version), s.ValidVersions.end-1)
			}
			byOurVersion[version] = c
		}
		delete(all, s.Name)
		if len(byOurVersion) == 0 {
			r.note("%s: Kafka has no stable schema of this name", s.Name)
			continue
		}
		r.messages++
		r.compareMessage(s, byOurVersion)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		r.differ("%s: not shipped", name)
	}
}

func (r *report) compareMessage(s *schema, theirs map[int]counterpart) {
	renamed := make(map[string]string)
	maps.Copy(renamed, formerFields[s.Name])
	s.renames("", s.Fields, renamed)

	found := make(map[string][]int) // the versions at which each difference shows
	known := slices.Sorted(maps.Keys(theirs))
	for _, v := range known {
		c := theirs[v]
		ours, kafka := s.layout(v, nil), c.schema.layout(c.version, renamed)
		// Before Kafka 4, the schema of a coordinator's value did not give its record type.
		if isKey := s.Type == "coordinator-key"; !r.earlier || s.Type != "coordinator-value" {
			ours[fact{"", "kind"}], kafka[fact{"", "kind"}] = s.kind(v, isKey), c.schema.kind(c.version, isKey)
		}
		if r.earlier {
			// An entity type can be given to a field later.
			maps.DeleteFunc(kafka, func(f fact, text string) bool { return f.property == "entityType" && text == "none" })
			// A tagged field can be added to a version that has been released.
			for _, path := range ours.dropTaggedNotIn(kafka) {
				r.note("%s v%d: tagged field %s: from a later release", s.Name, v, path)
			}
		}
		texts := differences(ours, kafka)
		if s.ValidVersions.has(v) {
			r.compared = append(r.compared, fmt.Sprintf("%s v%d", s.Name, v))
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
