package main

import (
	"fmt"

	"github.com/kcodec/kcodec/wire"
)

// newSample builds a repeated workload at one version and scale.
func newSample(w workload, version int16, scale int) (body, error) {
	b, err := encodeBody(w.build(scale), version)
	if err == nil && scale == 1 && version == w.version && len(b.bytes) != w.size {
		err = fmt.Errorf("has %d bytes, not %d", len(b.bytes), w.size)
	}
	if err != nil {
		return b, fmt.Errorf("%s: %w", w.name, err)
	}
	return b, nil
}

// Each of these returns a job for kcodec, and the same job for franz-go.

func (s body) decode(d *wire.Decoder) (ours, peer func()) {
	m, f := s.newOurs(), s.newFranz()
	ours = func() {
		_, err := m.Decode(d, s.bytes, s.version)
		must(err)
	}
	if d.UnsafeStrings {
		return ours, func() { must(f.UnsafeReadFrom(s.bytes)) }
	}
	return ours, func() { must(f.ReadFrom(s.bytes)) }
}

func (s body) encode() (ours, peer func()) {
	m, f := s.decoded()
	buf := make([]byte, 0, len(s.bytes))
	return func() {
		_, err := m.AppendTo(buf, s.version)
		must(err)
	}, func() { f.AppendTo(buf) }
}

// decodeFresh reuses nothing: a new message and no Decoder, each time.
func (s body) decodeFresh() (ours, peer func()) { return traffic{s}.decodeNew(nil) }

func (s body) copyFloor() func() {
	buf := make([]byte, len(s.bytes))
	return func() { copy(buf, s.bytes) }
}

// alternate decodes the samples in turn, through one Decoder.
func alternate(samples ...body) (ours, peer func()) {
	var d wire.Decoder
	var sides [2][]func()
	for _, s := range samples {
		ours, peer := s.decode(&d)
		sides[0], sides[1] = append(sides[0], ours), append(sides[1], peer)
	}
	inTurn := func(jobs []func()) func() {
		return func() {
			for _, job := range jobs {
				job()
			}
		}
	}
	return inTurn(sides[0]), inTurn(sides[1])
}
