package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// publish puts the figures into the docs. sections has the tables of each part, by its name.
func (s *suite) publish(setting string, sections map[string]string) error {
	sections["setting"], sections["means"] = setting, s.meansTable().markdown()
	sections["groups"] = groupTable(s.features).markdown()
	s.results["frame"], s.results["build"] = groupRatios(s.features, "frame"), groupRatios(s.features, "build")
	return errors.Join(
		rewrite("../README.md", map[string]string{"headline": s.headlineTable().markdown()}),
		rewrite("../docs/performance.md", sections),
		os.WriteFile("../docs/performance.svg", []byte(chart(s.headline)), 0o666))
}

func (s *suite) headlineTable() *table {
	t := newTable("", "Times as fast as franz-go", "Geometric mean", "Lowest workload")
	for _, row := range [][2]string{
		{"reused", "Decoding into a reused message"}, {"new", "Decoding into a new message"}, {"encode", "Encoding"},
		{"frame", "Whole frames, written and read"}, {"build", "Building a request"},
		{"write", "Writing records"}, {"read", "Reading records"},
		{"gzip", "Reading gzip batches"}, {"snappy", "Reading snappy batches"}, {"lz4", "Reading lz4 batches"}, {"zstd", "Reading zstd batches"},
	} {
		c := s.results[row[0]]
		t.add(row[1], fmt.Sprintf("**%.1f**", c.mean()), fmt.Sprintf("%.1f", slices.Min(c)))
	}
	t.note = "Measured on " + machine() + ".\n" + s.verdict
	return t
}

// meansTable sums up the parts whose tables the docs leave out.
func (s *suite) meansTable() *table {
	t := newTable("", "Geometric means", "Reused", "New", "Encode")
	for _, row := range [][2]string{
		{"tables", "Varied admin messages, against kmsg"}, {"repeated", "One message repeated, against kmsg"},
		{"kafka-go", "One frame repeated, against kafka-go"}, {"sarama", "Member metadata repeated, against sarama"},
	} {
		cells := []string{row[1], "", "", ""}
		for k, name := range []string{" reused", " new", " encode"} {
			if c := s.results[row[0]+name]; len(c) > 0 {
				cells[k+1] = times(c.mean())
			}
		}
		t.add(cells...)
	}
	return t
}

// rewrite replaces what a page has between each "<!-- bench:NAME -->" and the next "<!-- bench:end -->".
func rewrite(path string, sections map[string]string) error {
	const end = "<!-- bench:end -->"
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page, found := string(data), false
	for name, text := range sections {
		begin := "<!-- bench:" + name + " -->\n"
		before, rest, _ := strings.Cut(page, begin)
		if _, after, ok := strings.Cut(rest, end); ok {
			page, found = before+begin+text+end+after, true
		}
	}
	if !found {
		return fmt.Errorf("%s has no place for the figures", path)
	}
	return os.WriteFile(path, []byte(page), 0o666)
}
