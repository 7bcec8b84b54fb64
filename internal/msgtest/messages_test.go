package msgtest

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAllHasEverySchema(t *testing.T) {
	var want, got []string
	for _, pattern := range []string{"../../schemas/*.json", "../../schemas/header/*.json", "../../schemas/kraft/*.json"} {
		paths, err := filepath.Glob(pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range paths {
			want = append(want, strings.TrimSuffix(filepath.Base(path), ".json"))
		}
	}
	for _, m := range append(All(), Metadata()...) {
		got = append(got, m.Schema().Name)
	}
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-schemas +All):\n%s", diff)
	}
}
