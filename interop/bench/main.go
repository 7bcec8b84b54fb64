// Bench sets kcodec beside other Go codecs, in one process and on the same bytes, and prints
// Markdown tables of ratios: the peer's time over kcodec's. It first checks that all write the
// same bytes.
//
//	go -C interop run ./bench                    # the tables of docs/performance.md
//	go -C interop run ./bench -docs ../docs      # also puts them there, and draws the chart
//	go -C interop run ./bench -parts varied -seed 2
//	go -C interop run ./bench -parts varied -rows join-resp -columns reused -alone -rounds 3000 -cpuprofile cpu.out
package main

import (
	"cmp"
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

// A part adds its ops to the suite.
type part struct {
	name string
	add  func(*suite) (report, error)
}

// A report makes a part's tables, once its ops have been measured.
type report func() []*table

// The published parts run by default, and the others when they are named.
var (
	published = []part{
		{"varied", varied}, {"tables", tableDriven}, {"repeated", repeated}, {"records", recordSets},
		{"kafka-go", kafkaGo}, {"sarama", saramaBlobs},
	}
	others = []part{{"costs", repeatedCosts}, {"reuse", lessReuse}, {"old", oldVersions}, {"large", tenTimes}}
)

// names is a flag that takes a list with commas. An empty list has every name.
type names struct {
	list  []string
	asked []string // every name that has was called with
}

func (n *names) String() string { return strings.Join(n.list, ",") }

func (n *names) Set(text string) error {
	n.list = strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	return nil
}

func (n *names) has(name string) bool {
	if !slices.Contains(n.asked, name) {
		n.asked = append(n.asked, name)
	}
	return len(n.list) == 0 || slices.Contains(n.list, name)
}

// unknown reports a name of the list that nothing has asked for.
func (n *names) unknown(what string) error {
	for _, name := range n.list {
		if !slices.Contains(n.asked, name) {
			return fmt.Errorf("no %s is called %q; there are %s", what, name, strings.Join(n.asked, ", "))
		}
	}
	return nil
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var s suite
	var parts names
	flag.Var(&parts, "parts", "run only these `parts`: "+partNames(published)+"; or, not run by default, "+partNames(others))
	flag.Var(&s.rows, "rows", "run only these `workloads`, such as commit,heartbeat")
	flag.Var(&s.columns, "columns", "run only these `columns`: reused, new, safe, unsafe, encode, read, write")
	flag.BoolVar(&s.alone, "alone", false, "time kcodec alone, for a profile")
	flag.Uint64Var(&s.seed, "seed", 1, "the seed of the varied workloads")
	rounds := flag.Int("rounds", 100, "how many turns each side gets")
	docs := flag.String("docs", "", "put the tables into performance.md, and draw performance.svg, in this `folder`")
	profile := flag.String("cpuprofile", "", "write a CPU profile of the rounds to this `file`")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; separate the names in a list with commas", flag.Arg(0))
	}
	if *docs != "" && (s.alone || len(s.rows.list)+len(s.columns.list) > 0 || !parts.has("varied")) {
		return errors.New("-docs needs whole tables, the varied one among them")
	}
	*rounds = max(*rounds, 1)

	reports, err := addParts(&s, &parts)
	if err != nil {
		return err
	}
	if err := profiled(*profile, func() { measure(s.ops, *rounds) }); err != nil {
		return err
	}
	text := fmt.Sprintf("Best of %d rounds, with seed %d, on %s.\n", *rounds, s.seed, setting())
	for _, r := range reports {
		for _, t := range r() {
			text += "\n" + t.String()
		}
	}
	if fmt.Print(text); *docs != "" {
		return writeDocs(*docs, text, chart(s.headline))
	}
	return nil
}

func partNames(parts []part) string {
	var list []string
	for _, p := range parts {
		list = append(list, p.name)
	}
	return strings.Join(list, ", ")
}

func addParts(s *suite, chosen *names) (reports []report, err error) {
	parts := published
	if len(chosen.list) > 0 {
		parts = slices.Concat(published, others)
	}
	for _, p := range parts {
		if !chosen.has(p.name) {
			continue
		}
		r, err := p.add(s)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		reports = append(reports, r)
	}
	return reports, cmp.Or(chosen.unknown("part"), s.rows.unknown("row"), s.columns.unknown("column"))
}

// profiled runs f, under the CPU profiler if path is not empty.
func profiled(path string, f func()) error {
	if path == "" {
		f()
		return nil
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(out); err == nil {
		f()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, out.Close())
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
