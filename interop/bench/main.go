// Bench sets kcodec beside other codecs on the same bytes, and prints Markdown tables of ratios:
// the peer's time over kcodec's. It first checks that all write the same bytes.
//
//	go -C interop run ./bench                    # against other Go codecs
//	go -C interop run ./bench -parts languages   # against Java and Rust; needs java, mvn and cargo
//	go -C interop run ./bench -publish           # both and more, and puts the figures into the docs
//	go -C interop run ./bench -parts varied -seed 2
//	go -C interop run ./bench -parts varied -rows join-resp -columns reused -alone -rounds 3000 -cpuprofile cpu.out
//	go -C interop run ./bench -parts features -rows frame,kjson/commit -columns small
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// A part adds its ops to the suite.
type part struct {
	name string
	add  func(*suite) (report, error)
}

// A report makes a part's tables, once its ops have been measured.
type report func() []*table

// The usual parts run by default, the slow ones also with -publish, and all when they are named.
var (
	usual = []part{
		{"varied", varied}, {"tables", tableDriven}, {"repeated", repeated}, {"records", recordSets},
		{"kafka-go", kafkaGo}, {"sarama", saramaBlobs}, {"features", features},
	}
	slow = []part{
		{"languages", languages}, {"drain", printed("Draining a topic", "./drain", "-rounds", "3")},
		{"size", printed("Size", "./size")}, {"purego", pureGo}, {"checksums", checksumLoops},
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

// has reports whether the list has a name, or a start of it that a slash follows.
func (n *names) has(name string) bool {
	if !slices.Contains(n.asked, name) {
		n.asked = append(n.asked, name)
	}
	return len(n.list) == 0 || slices.ContainsFunc(n.list, func(entry string) bool { return covers(entry, name) })
}

func covers(entry, name string) bool { return name == entry || strings.HasPrefix(name, entry+"/") }

// unknown reports a name of the list that nothing has asked for.
func (n *names) unknown(what string) error {
	for _, name := range n.list {
		if !slices.ContainsFunc(n.asked, func(asked string) bool { return covers(name, asked) }) {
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

func run() (err error) {
	s := suite{results: map[string]column{}}
	var parts names
	flag.Var(&parts, "parts", "run only these `parts`: "+partNames(usual)+"; or, not run by default, "+partNames(slices.Concat(slow, others)))
	flag.Var(&s.rows, "rows", "run only these `workloads`, such as commit,heartbeat or frame,kjson/commit")
	flag.Var(&s.columns, "columns", "run only these `columns`: reused, new, safe, unsafe, encode, read, write, small, large")
	flag.BoolVar(&s.alone, "alone", false, "time kcodec alone, for a profile")
	flag.Uint64Var(&s.seed, "seed", 1, "the seed of the varied workloads")
	flag.IntVar(&s.rounds, "rounds", 100, "how many turns each side gets; 1 only checks their results")
	publish := flag.Bool("publish", false, "run the slow parts too, and rewrite the figures in the README and the docs")
	profile := flag.String("cpuprofile", "", "write a CPU profile of the rounds to this `file`")
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; separate the names in a list with commas", flag.Arg(0))
	}
	s.rounds = max(s.rounds, 1)
	chosen := usual
	switch {
	case *publish && (s.alone || len(parts.list)+len(s.rows.list)+len(s.columns.list) > 0):
		return errors.New("-publish takes all figures from one whole run")
	case *publish:
		chosen = slices.Concat(slow, usual) // a missing tool then shows early
	case len(parts.list) > 0:
		chosen = slices.DeleteFunc(slices.Concat(usual, slow, others), func(p part) bool { return !parts.has(p.name) })
	}

	if err := parts.unknown("part"); err != nil {
		return err
	}
	if *profile != "" && len(chosen) != 1 {
		return errors.New("-cpuprofile needs one part: name it with -parts")
	}
	if scratch, err = os.MkdirTemp("", "kcodec-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	setting := fmt.Sprintf("Best of %d rounds, with seed %d, on %s;\nwith %s.\n", s.rounds, s.seed, machine(), releases())
	fmt.Print(setting)
	sections := map[string]string{}
	for _, p := range chosen {
		start := time.Now()
		tables, err := s.runPart(p, *profile)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		if *publish {
			log.Printf("%s took %.0f s", p.name, time.Since(start).Seconds())
		}
		for _, t := range tables {
			fmt.Print("\n", t)
		}
		if len(tables) > 0 {
			sections[p.name] = tables[0].markdown()
		}
	}
	if err := cmp.Or(s.rows.unknown("row"), s.columns.unknown("column")); err != nil {
		return err
	}
	if *publish {
		return s.publish(setting, sections)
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

// runPart measures a part, and returns its tables.
func (s *suite) runPart(p part, profile string) ([]*table, error) {
	s.ops = nil
	report, err := p.add(s)
	if err != nil {
		return nil, err
	}
	if err := profiled(profile, func() { measure(s.ops, s.rounds) }); err != nil {
		return nil, err
	}
	return report(), nil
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

// machine names the hardware and the compiler. A virtual machine may give the processor's
// generation only by its family and model.
func machine() string {
	cpu := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if m := regexp.MustCompile(`cpu family\s*: (.*)\nmodel\s*: (.*)\nmodel name\s*: (.*)`).FindSubmatch(info); m != nil {
		cpu = fmt.Sprintf("%s (family %s, model %s)", m[3], m[1], m[2])
	}
	return fmt.Sprintf("%s, %d cores, %s/%s, %s", cpu, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// releases names the Go peers.
func releases() string {
	var peers []string
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range build.Deps {
			if name := filepath.Base(dep.Path); slices.Contains([]string{"franz-go", "kmsg", "kafka-go", "sarama"}, name) {
				peers = append(peers, name+" "+dep.Version)
			}
		}
	}
	return strings.Join(peers, ", ")
}
