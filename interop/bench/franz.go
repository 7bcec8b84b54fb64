package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// franzMessage is what franz-go's requests and responses have in common.
type franzMessage interface {
	SetVersion(int16)
	ReadFrom([]byte) error
	UnsafeReadFrom([]byte) error
	AppendTo([]byte) []byte
}

// A sample is a workload's bytes at one version and scale, which both codecs have been seen to
// read and to write again.
type sample struct {
	built   message
	version int16
	bytes   []byte
}

func newSample(w workload, version int16, scale int) (sample, error) {
	s := sample{built: w.build(scale), version: version}
	var err error
	if s.bytes, err = s.built.AppendTo(nil, version); err != nil {
		return s, err
	}
	if scale == 1 && version == w.version && len(s.bytes) != w.size {
		return s, fmt.Errorf("%s has %d bytes, not %d", w.name, len(s.bytes), w.size)
	}
	for _, d := range []*wire.Decoder{nil, {}, {UnsafeStrings: true}} {
		m := s.newOurs()
		if _, err := m.Decode(d, s.bytes, version); err != nil {
			return s, err
		}
		if again, err := m.AppendTo(nil, version); err != nil || !bytes.Equal(again, s.bytes) {
			return s, fmt.Errorf("%s: kcodec does not write what it read (error: %w)", w.name, err)
		}
	}
	for _, read := range []func(franzMessage, []byte) error{franzMessage.ReadFrom, franzMessage.UnsafeReadFrom} {
		m := s.newFranz()
		if err := read(m, s.bytes); err != nil {
			return s, fmt.Errorf("%s: franz-go: %w", w.name, err)
		}
		if !bytes.Equal(m.AppendTo(nil), s.bytes) {
			return s, fmt.Errorf("%s: franz-go writes other bytes", w.name)
		}
	}
	return s, nil
}

func (s sample) isRequest() bool {
	_, ok := s.built.(wire.Request)
	return ok
}

func (s sample) newOurs() wire.Message { return s.oursMaker()() }

func (s sample) oursMaker() func() wire.Message {
	key := s.built.APIKey()
	if s.isRequest() {
		return func() wire.Message { return kmsg.NewRequest(key) }
	}
	return func() wire.Message { return kmsg.NewResponse(key) }
}

func (s sample) newFranz() franzMessage {
	var m franzMessage
	if key := int16(s.built.APIKey()); s.isRequest() {
		m = franz.RequestForKey(key).(franzMessage)
	} else {
		m = franz.ResponseForKey(key).(franzMessage)
	}
	m.SetVersion(s.version)
	return m
}

// Each of these returns a job for kcodec, and the same job for franz-go.

func (s sample) decode(d *wire.Decoder) (ours, peer func()) {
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

func (s sample) encode() (ours, peer func()) {
	m, f := s.newOurs(), s.newFranz()
	_, err := m.Decode(nil, s.bytes, s.version)
	must(err)
	must(f.ReadFrom(s.bytes))
	buf := make([]byte, 0, len(s.bytes))
	return func() {
		_, err := m.AppendTo(buf, s.version)
		must(err)
	}, func() { f.AppendTo(buf) }
}

// decodeFresh reuses nothing: a new message and no Decoder, each time.
func (s sample) decodeFresh() (ours, peer func()) {
	newOurs, key := s.oursMaker(), int16(s.built.APIKey())
	ours = func() {
		_, err := newOurs().Decode(nil, s.bytes, s.version)
		must(err)
	}
	if s.isRequest() {
		return ours, func() {
			f := franz.RequestForKey(key)
			f.SetVersion(s.version)
			must(f.ReadFrom(s.bytes))
		}
	}
	return ours, func() {
		f := franz.ResponseForKey(key)
		f.SetVersion(s.version)
		must(f.ReadFrom(s.bytes))
	}
}

func (s sample) copyFloor() func() {
	buf := make([]byte, len(s.bytes))
	return func() { copy(buf, s.bytes) }
}

// alternate decodes the samples in turn, through one Decoder.
func alternate(samples ...sample) (ours, peer func()) {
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

// newStringsBatch is enough responses of 100 members to fill the Decoder's table and empty it
// again, so that no round escapes that cost.
const newStringsBatch = 1000

// newStrings decodes a JoinGroup response whose member ids never repeat, newStringsBatch times.
func newStrings(s sample) (ours, peer func()) {
	var suffixes []int
	for _, member := range s.built.(*kmsg.JoinGroupResponse).Members {
		suffixes = append(suffixes, bytes.LastIndex(s.bytes, []byte(member.MemberID))+len(member.MemberID)-8)
	}
	s.bytes = slices.Clone(s.bytes)
	var serial uint64
	batch := func(decode func()) func() {
		return func() {
			for range newStringsBatch {
				serial++
				for _, at := range suffixes {
					binary.BigEndian.PutUint64(s.bytes[at:], serial)
				}
				decode()
			}
		}
	}
	ours, peer = s.decode(new(wire.Decoder))
	return batch(ours), batch(peer)
}
