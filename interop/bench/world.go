package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/wire"
)

// A world is the seeded names of a cluster, and the random numbers that messages about it are drawn
// with. Every count and length is uniform in its range.
type world struct {
	*rand.Rand
	topics  []topic  // 200, with names of 8-48 characters
	members []member // 500, with ids of 45-140 characters, in 100 groups with ids of 8-32
}

type topic struct {
	name string
	id   wire.UUID
}

type member struct{ group, id string }

func newWorld(seed uint64) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0))}
	for _, name := range w.names(200, 8, 48) {
		w.topics = append(w.topics, topic{name, wire.UUID(w.blob(16, 16))})
	}
	groups := w.names(100, 8, 32)
	for k := range 500 {
		// A coordinator makes a member id from the client id and a UUID.
		u := w.blob(16, 16)
		id := fmt.Sprintf("%s-%x-%x-%x-%x-%x", w.name(45-37, 140-37), u[:4], u[4:6], u[6:8], u[8:10], u[10:])
		w.members = append(w.members, member{groups[k%len(groups)], id})
	}
	return w
}

// between returns a number from lo to hi, both included.
func (w *world) between(lo, hi int) int { return lo + w.IntN(hi-lo+1) }

func (w *world) int32(lo, hi int) int32 { return int32(w.between(lo, hi)) }

func (w *world) offset() int64 { return w.Int64N(1 << 32) }

func (w *world) blob(lo, hi int) []byte {
	var b []byte
	n := w.between(lo, hi)
	for len(b) < n {
		b = binary.LittleEndian.AppendUint64(b, w.Uint64())
	}
	return b[:n]
}

var words = strings.Fields(`prod staging eu us orders payments billing search users sessions events audit
	metrics logs clicks inventory shipping fraud retry dlq changelog enriched raw v1 v2 service worker stream`)

// name joins words, so that names share beginnings and ends as real ones do.
func (w *world) name(lo, hi int) string {
	n, name := w.between(lo, hi), one(w, words)
	for len(name) < n {
		name += one(w, []string{"-", ".", "_"}) + one(w, words)
	}
	return name[:n]
}

// names returns n different names.
func (w *world) names(n, lo, hi int) (names []string) {
	for len(names) < n {
		if name := w.name(lo, hi); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// partitions returns lo to hi different indexes below 64, in order.
func (w *world) partitions(lo, hi int) (indexes []int32) {
	for _, k := range w.Perm(64)[:w.between(lo, hi)] {
		indexes = append(indexes, int32(k))
	}
	slices.Sort(indexes)
	return indexes
}

func one[T any](w *world, from []T) T { return from[w.IntN(len(from))] }

// some returns lo to hi different elements, in any order.
func some[T any](w *world, from []T, lo, hi int) (chosen []T) {
	for _, k := range w.Perm(len(from))[:w.between(lo, hi)] {
		chosen = append(chosen, from[k])
	}
	return chosen
}
