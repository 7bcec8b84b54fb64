package oracle_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/interop/oracle"
	"github.com/kcodec/kcodec/wire"
)

// The newest release judges every version that it has. The legacy one judges the others, and the
// first version after them, so that values are also moved across that border.
func TestShippedMessagesAgreeWithJava(t *testing.T) {
	var newest, legacy oracle.Tally
	total := 0
	all := append(msgtest.All(), msgtest.Metadata()...)
	for _, m := range all {
		s := m.Schema()
		kept := sharedVersions(t, oracle.Newest, s)
		dropped := slices.DeleteFunc(sharedVersions(t, oracle.Legacy, s), func(v int16) bool {
			return slices.Contains(kept, v) && (v == s.MinVersion || v != kept[0])
		})
		err := errors.Join(
			oracleOf(t, oracle.Newest).CheckMessage(m, kept, *rounds, &newest),
			oracleOf(t, oracle.Legacy).CheckMessage(m, dropped, *rounds, &legacy))
		if err != nil {
			t.Error(err)
		}
		for version := s.MinVersion; version <= s.MaxVersion; version++ {
			total++
			if !slices.Contains(kept, version) && !slices.Contains(dropped, version) {
				t.Errorf("neither release has %s v%d", s.Name, version)
			}
		}
	}
	if newest.OnlyWeRefused == 0 {
		t.Error("no value was refused for losing its topic")
	}
	t.Logf("%d versions of %d messages\n%s: %v\n%s: %v", total, len(all), oracle.Newest, newest, oracle.Legacy, legacy)
}

func sharedVersions(t *testing.T, release string, s *wire.Schema) []int16 {
	t.Helper()
	versions, err := oracleOf(t, release).Versions(s.Name)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(versions, func(v int16) bool { return v < s.MinVersion || v > s.MaxVersion })
}
