// Bench sets kcodec beside other Go codecs, in one process and on the same bytes, and prints
// tables of ratios: the peer's time over kcodec's. It first checks that all write the same bytes.
//
//	go -C interop run ./bench [-parts reuse,old,...] [-rounds n] [-docs ../docs]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
)

// A part adds its ops to the suite. base is the main table, which is always measured.
type part struct {
	name string
	add  func(s *suite, base []row) (report, error)
}

var parts = []part{
	{"reuse", lessReuse}, {"old", oldVersions}, {"large", tenTimes}, {"records", recordSets},
	{"kafka-go", kafkaGo}, {"sarama", saramaBlobs},
}

func main() {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	chosen := flag.String("parts", strings.Join(names, ","), "the tables to add to the main one")
	rounds := flag.Int("rounds", 200, "how many turns each side gets")
	docs := flag.String("docs", "", "put the tables into performance.md, and draw performance.svg, in this `folder`")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	flag.Parse()
	log.SetFlags(0)

	wanted := strings.FieldsFunc(*chosen, func(r rune) bool { return r == ',' })
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			log.Fatalf("no part is called %q; there are %s", name, strings.Join(names, ", "))
		}
	}
	if *profile != "" {
		f, err := os.Create(*profile)
		if err == nil {
			err = pprof.StartCPUProfile(f)
		}
		if err != nil {
			log.Fatal(err)
		}
		defer pprof.StopCPUProfile()
	}
	text, base, err := run(wanted, max(*rounds, 1))
	if fmt.Print(text); err == nil && *docs != "" {
		err = writeDocs(*docs, text, chart(base))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(wanted []string, rounds int) (text string, base []row, err error) {
	var s suite
	if base, err = addRows(&s, 1, ownVersion); err != nil {
		return "", nil, err
	}
	reports := []report{func() []*table { return []*table{ratioTable("Against franz-go's kmsg", base), costTable(base)} }}
	for _, p := range parts {
		if slices.Contains(wanted, p.name) {
			r, err := p.add(&s, base)
			if err != nil {
				return "", nil, fmt.Errorf("%s: %w", p.name, err)
			}
			reports = append(reports, r)
		}
	}
	measure(s.ops, rounds)

	text = fmt.Sprintf("Best of %d rounds, on %s.\n", rounds, setting())
	for _, r := range reports {
		for _, t := range r() {
			text += "\n" + t.String()
		}
	}
	return text, base, nil
}

// setting names the hardware, the compiler and the peers' releases.
func setting() string {
	cpu := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			cpu = strings.TrimSpace(value)
		}
	}
	s := fmt.Sprintf("%s, %d cores, %s/%s, %s", cpu, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	if build, ok := debug.ReadBuildInfo(); ok {
		var peers []string
		for _, dep := range build.Deps {
			if name := filepath.Base(dep.Path); slices.Contains([]string{"franz-go", "kmsg", "kafka-go", "sarama"}, name) {
				peers = append(peers, name+" "+dep.Version)
			}
		}
		s += ";\nwith " + strings.Join(peers, ", ")
	}
	return s
}

func writeDocs(folder, tables, svg string) error {
	const begin, end = "<!-- bench:begin -->\n", "<!-- bench:end -->"
	path := filepath.Join(folder, "performance.md")
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, ok1 := strings.Cut(string(page), begin)
	_, after, ok2 := strings.Cut(rest, end)
	if !ok1 || !ok2 {
		return fmt.Errorf("%s lacks the lines %q and %q", path, begin, end)
	}
	return errors.Join(
		os.WriteFile(path, []byte(before+begin+tables+end+after), 0o666),
		os.WriteFile(filepath.Join(folder, "performance.svg"), []byte(svg), 0o666))
}
