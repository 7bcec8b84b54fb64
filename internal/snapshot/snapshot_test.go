package snapshot

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	v1 "github.com/kcodec/kcodec/internal/snapshot/v1"
	v2 "github.com/kcodec/kcodec/internal/snapshot/v2"
	"github.com/kcodec/kcodec/internal/snapshot/v2tables"
	"github.com/kcodec/kcodec/wire"
)

var messages = []wire.Message{
	v1.NewProbeRequest(), v1.NewProbeResponse(), v1.NewRows(),
	v2.NewProbeRequest(), v2.NewProbeResponse(), v2.NewRows(),
	v2tables.NewProbeRequest(), v2tables.NewProbeResponse(), v2tables.NewRows(),
}

func TestSnapshotsAreUnchanged(t *testing.T) {
	for folder, want := range map[string]string{
		"v1":       "d05c882ddb052edf",
		"v2":       "fee5fbf6779d1b52",
		"v2tables": "427aa66e7dc3aa74",
	} {
		paths, _ := filepath.Glob(folder + "/*_gen.go")
		sum := sha256.New()
		for _, path := range paths {
			code, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			sum.Write(code)
		}
		if got := fmt.Sprintf("%x", sum.Sum(nil)[:8]); got != want {
			t.Errorf("%s has changed, and so no longer stands for the code that users keep: its sum is %s", folder, got)
		}
	}
}

func TestMessageChecks(t *testing.T) {
	c := msgtest.Checker{NoPairs: true}
	var d wire.Decoder
	msgtest.Each(t, messages, func(t *testing.T, m wire.Message, version int16) {
		for seed := range int64(24) {
			msgtest.Fill(m, version, seed)
			src := c.Value(t, m, version)
			if c.Damage(t, m, version, src, 4); len(src) < 600 {
				c.Truncations(t, m, version)
				c.Guarded(t, m, version)
			}
			used, buf := msgtest.New(m), make([]byte, len(src))
			if n := testing.AllocsPerRun(1, func() {
				_, _ = used.Decode(&d, src, version)
				_, _ = used.AppendTo(buf[:0], version)
			}); n != 0 {
				t.Fatalf("%v allocations", n)
			}
			if clone := wire.Clone(used); !wire.Equal(clone, used) || msgtest.Diff(m, clone) != "" {
				t.Fatalf("the clone differs:\n%s", msgtest.Diff(m, clone))
			}
		}
	})
}

func FuzzSnapshots(f *testing.F) {
	pick := func(which, step uint8) (wire.Message, int16) {
		m := messages[int(which)%len(messages)]
		return msgtest.New(m), int16(step) % (m.Schema().MaxVersion + 1)
	}
	for k := range uint8(4 * len(messages)) {
		m, version := pick(k/4, k%4)
		msgtest.Fill(m, version, 2)
		src, err := m.AppendTo(nil, version)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(k/4, k%4, src)
	}
	f.Fuzz(func(t *testing.T, which, step uint8, src []byte) {
		m, version := pick(which, step)
		(&msgtest.Checker{NoPairs: true}).Bytes(t, m, version, src)
	})
}
