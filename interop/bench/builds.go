package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The parts here run other commands, or other builds of this one, from the interop folder.

// printed is a part whose tables are what a command prints.
func printed(title string, command ...string) func(*suite) (report, error) {
	return func(*suite) (report, error) {
		text, err := output("go", append([]string{"run"}, command...)...)
		return func() []*table { return []*table{{title: title, note: strings.TrimSpace(text)}} }, err
	}
}

var (
	meansRow = regexp.MustCompile(`geometric mean.*`)
	number   = regexp.MustCompile(`[0-9.]+`)
)

// means runs one part in another build of the benchmark, and returns the three means that it prints.
func (s *suite) means(part string, command ...string) (means []float64, err error) {
	args := append(command[1:], "-parts", part, "-seed", strconv.FormatUint(s.seed, 10), "-rounds", strconv.Itoa(s.rounds))
	if part == "records" {
		args = append(args, "-rows", "single,few,16k,tiny,large")
	}
	text, err := output(command[0], args...)
	for _, cell := range number.FindAllString(meansRow.FindString(text), -1) {
		mean, _ := strconv.ParseFloat(cell, 64) // the benchmark has printed it
		means = append(means, mean)
	}
	if err == nil && len(means) != 3 {
		err = fmt.Errorf("%v has not printed three means", command)
	}
	return means, err
}

// pureGo times the varied messages with every bounds check.
func pureGo(s *suite) (report, error) {
	means, err := s.means("varied", "go", "run", "-tags", "purego", "./bench")
	return func() []*table {
		t := newTable("Varied messages with every bounds check, against franz-go's kmsg", "Build", "Reused", "New", "Encode")
		t.add("`-tags purego`", times(means[0]), times(means[1]), times(means[2]))
		return []*table{t}
	}, err
}

// checksumLoops times the record sets with each loop for CRC-32C that the processor can run.
func checksumLoops(s *suite) (report, error) {
	const crc32c = "github.com/kcodec/kcodec/record/internal/crc32c"
	timings, err := output("go", "test", crc32c, "-run", "^$", "-bench", "Checksum/16000/", "-benchtime", "200ms")
	if err != nil {
		return nil, err
	}
	t := newTable("Record sets with each checksum loop, against franz-go", "Processor has", "Read", "Write", "ns for 16 KB")
	for _, loop := range [][2]string{
		{"clmul512", "AVX-512 and VPCLMULQDQ"}, {"clmul256", "AVX2 and VPCLMULQDQ"}, {"clmul128", "AVX2 and PCLMULQDQ"}, {"library", "none of these"},
	} {
		ns := regexp.MustCompile(loop[0] + `\S*\s+\d+\s+(\d+)`).FindStringSubmatch(timings)
		if ns == nil {
			t.add(loop[1], "not measured")
			continue
		}
		means, err := s.means("records", "go", "run", "-ldflags=-X="+crc32c+".forced="+loop[0], "./bench")
		if err != nil {
			return nil, err
		}
		t.add(loop[1], times(means[0]), times(means[2]), ns[1])
	}
	return func() []*table { return []*table{t} }, nil
}
