package oracle_test

import (
	"slices"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/interop/oracle"
	"github.com/kcodec/kcodec/wire"
)

func TestShippedMessagesAgreeWithJava(t *testing.T) {
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			var tally oracle.Tally
			for _, m := range msgtest.All() {
				if err := oracleOf(t, release).CheckMessage(m, sharedVersions(t, release, m.Schema()), *rounds, &tally); err != nil {
					t.Error(err)
				}
			}
			if tally.TopicsKept == 0 {
				t.Error("no value was refused for losing its topic")
			}
			t.Log(tally)
		})
	}
}

func TestEveryShippedVersionHasAJudge(t *testing.T) {
	total := 0
	for _, m := range msgtest.All() {
		s := m.Schema()
		judged := slices.Concat(sharedVersions(t, oracle.Newest, s), sharedVersions(t, oracle.Legacy, s))
		for version := s.MinVersion; version <= s.MaxVersion; version++ {
			if total++; !slices.Contains(judged, version) {
				t.Errorf("neither release has %s v%d", s.Name, version)
			}
		}
	}
	t.Logf("%d versions of %d messages", total, len(msgtest.All()))
}

// taggedSinceLegacy lists the messages to which Kafka 4 added a tagged field. The older classes
// take its key for an unknown tag, so only the newest release can judge their flexible versions.
var taggedSinceLegacy = []string{"FetchRequest", "OffsetCommitValue"}

func sharedVersions(t *testing.T, release string, s *wire.Schema) []int16 {
	t.Helper()
	versions, err := oracleOf(t, release).Versions(s.Name)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(versions, func(v int16) bool {
		changed := release == oracle.Legacy && s.Flexible(v) && slices.Contains(taggedSinceLegacy, s.Name)
		return changed || v < s.MinVersion || v > s.MaxVersion
	})
}
