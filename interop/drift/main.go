// Command drift compares the shipped schemas, API keys and error codes with those of a release of
// Apache Kafka, and prints what is new or different. It needs java and mvn on the PATH.
//
//	go -C interop run ./drift                    # the release that the schemas follow
//	go -C interop run ./drift -release 3.9.2
//	go -C interop run ./drift /path/to/kafka-clients.jar [/path/to/kafka-group-coordinator.jar ...]
//
// It exits with 1 if anything differs, and with 2 if it could not compare. Messages are compared
// version by version, over the stable versions that both sides have. So the versions that Kafka has
// dropped, and those that came after the release, are no difference; -v lists them.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/kcodec/kcodec/interop/oracle"
)

func main() {
	release := flag.String("release", oracle.Newest, "the `release` to get through Maven, if no jar is named")
	dir := flag.String("schemas", "../schemas", "the `folder` of the shipped schemas")
	verbose := flag.Bool("v", false, "also list what could not be compared, and why")
	flag.Parse()

	r, err := run(context.Background(), *dir, *release, flag.Args())
	if err != nil {
		fmt.Fprintln(os.Stderr, "drift:", err)
		os.Exit(2)
	}
	if *verbose {
		for _, note := range r.notes {
			fmt.Println("note:", note)
		}
	}
	for _, difference := range r.differences {
		fmt.Println(difference)
	}
	fmt.Printf("compared %d versions of %d messages, %d API keys and %d error codes; differences: %d\n",
		len(r.compared), r.messages, r.keys, r.codes, len(r.differences))
	if len(r.differences) > 0 {
		os.Exit(1)
	}
}

// A report is the outcome of a comparison.
type report struct {
	differences           []string
	notes                 []string // on what was not compared
	compared              []string // the versions that were, such as "FetchRequest v4"
	messages, keys, codes int      // how many were

	// earlier is set once Kafka's side has shown itself to be an earlier release than ours.
	earlier bool
}

func (r *report) differ(format string, args ...any) {
	r.differences = append(r.differences, fmt.Sprintf(format, args...))
}

func (r *report) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func run(ctx context.Context, dir, release string, jars []string) (*report, error) {
	ours, err := loadFolder(dir)
	if err != nil {
		return nil, err
	}
	if len(jars) == 0 {
		if jars, err = oracle.SchemaJars(ctx, release); err != nil {
			return nil, err
		}
	}
	theirs, err := loadJars(jars)
	if err != nil {
		return nil, err
	}
	r := new(report)
	if err := r.compareCodes(ctx, dir, jars); err != nil {
		return nil, err
	}
	r.compareSchemas(ours, theirs)
	return r, nil
}
