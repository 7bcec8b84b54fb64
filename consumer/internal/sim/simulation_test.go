package sim

import (
	"flag"
	"runtime"
	"slices"
	"sync"
	"testing"
)

var (
	seeds  = flag.Uint64("seeds", 100, "how many simulations to run")
	first  = flag.Uint64("first", 1, "the first seed to run")
	replay = flag.Uint64("seed", 0, "run this simulation alone, and print all that happens")
)

func TestSimulation(t *testing.T) {
	if *replay != 0 {
		if err := simulate(*replay, true, func(line string) { t.Log(line) }); err != nil {
			t.Error(err)
		}
		return
	}
	var workers sync.WaitGroup
	stride := uint64(runtime.GOMAXPROCS(0))
	for worker := range stride {
		workers.Go(func() {
			for seed := *first + worker; seed < *first+*seeds; seed += stride {
				if err := simulate(seed, seed%4 == 0, nil); err != nil {
					t.Errorf("-seed %d: %v", seed, err)
				}
			}
		})
	}
	workers.Wait()
}

// Only one of the two runs asks Core questions, which change nothing.
func TestSeedReplaysExactly(t *testing.T) {
	for seed := range uint64(10) {
		var runs [2][]string
		for i := range runs {
			_ = simulate(seed+1, i == 0, func(line string) { runs[i] = append(runs[i], line) }) // the other test judges it
		}
		if len(runs[0]) == 0 || !slices.Equal(runs[0], runs[1]) {
			t.Errorf("-seed %d gave %d lines, and then %d that differ", seed+1, len(runs[0]), len(runs[1]))
		}
	}
}
