package sim

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the < lines of the transcripts")

// TestTranscripts runs the > lines of each file, which command_test.go explains, and compares the <
// lines. These are the applications' events, and the requests that "show" has named. The checks of the
// simulation hold too, and -update cannot silence them.
func TestTranscripts(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			want := strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n")
			got := play(t, want)
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func play(t *testing.T, transcript string) string {
	var out strings.Builder
	s := &script{t: t}
	s.world = newWorld(1, func(kind, line string) {
		if kind == "" || slices.Contains(s.shown, kind) {
			out.WriteString("< " + line + "\n")
		}
	})
	s.mayErr = true // the transcript shows them
	for line := range strings.Lines(transcript) {
		if strings.HasPrefix(line, "<") {
			continue
		}
		out.WriteString(line)
		if commands, ok := strings.CutPrefix(line, ">"); ok {
			for command := range strings.SplitSeq(commands, ";") {
				s.do(strings.Fields(command))
			}
			s.run(300 * time.Millisecond)
		}
	}
	s.checkRepeats()
	if s.err != nil {
		t.Errorf("%v\n%s", s.err, &out)
	}
	return out.String()
}
