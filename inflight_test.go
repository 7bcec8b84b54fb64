package kcodec_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

func heartbeatFrame(id int) []byte { return frame(fmt.Sprintf("000c 0004 %08x 0001 'c' 00", id)) }
func responseFrame(id int) []byte  { return frame(fmt.Sprintf("%08x", id)) }

func TestInFlightKeepsTheOrder(t *testing.T) {
	var flight kcodec.InFlight[int]
	random, sent, received := rand.New(rand.NewPCG(1, 2)), 0, 0
	for range 1000 {
		if sent == received || random.IntN(5) < 3 {
			_, err := flight.Add(heartbeatFrame(sent), -sent)
			check(t, err)
			sent++
			continue
		}
		want := kcodec.Pending[int]{APIKey: kmsg.KeyHeartbeat, APIVersion: 4, CorrelationID: int32(received), Value: -received}
		if got, err := flight.Match(responseFrame(received)); err != nil || got != want {
			t.Fatalf("Match = %+v, %v; want %+v", got, err, want)
		}
		received++
	}
	for ; flight.Len() > 0; received++ {
		if p, ok := flight.Pop(); !ok || p.Value != -received {
			t.Fatalf("Pop = %+v, %v; want request %d", p, ok, received)
		}
	}
	if _, ok := flight.Pop(); ok || received != sent {
		t.Errorf("%d of %d requests came back, and Pop then gave %v", received, sent, ok)
	}
}

func TestInFlightKeepsThePlaceOfALocalAnswer(t *testing.T) {
	var flight kcodec.InFlight[int]
	for id, add := range []func([]byte, int) (bool, error){flight.Add, flight.AddLocal, flight.AddLocal, flight.Add} {
		_, err := add(heartbeatFrame(id), id)
		check(t, err)
	}
	if p, ok := flight.PopLocal(); ok {
		t.Fatalf("the answer to %d overtakes the broker's", p.Value)
	}
	_, err := flight.Match(responseFrame(0))
	check(t, err)
	_, err = flight.Match(responseFrame(3))
	wantError(t, err, wire.ErrMalformed, "call PopLocal")
	for want := 1; want <= 3; want++ {
		if p, ok := flight.PopLocal(); ok != (want < 3) || ok && p.Value != want {
			t.Errorf("PopLocal = %+v, %v at request %d", p, ok, want)
		}
	}
	_, err = flight.Match(responseFrame(3))
	check(t, err)
}

func TestInFlightKnowsAcks0(t *testing.T) {
	req := kmsg.NewProduceRequest()
	for version := range req.Schema().MaxVersion + 1 {
		for _, id := range []wire.Null[string]{{}, wire.Some(""), wire.Some("\x00\x00"), wire.Some(strings.Repeat("t", 300))} {
			for req.Acks = -1; req.Acks <= 1; req.Acks++ {
				req.TransactionalID = id
				if version < 3 && id.Valid {
					continue
				}
				request, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version, ClientID: wire.Some("c")}, req)
				check(t, err)
				var flight kcodec.InFlight[struct{}]
				if answered, err := flight.Add(request, struct{}{}); err != nil || answered != (req.Acks != 0) || answered != (flight.Len() == 1) {
					t.Errorf("v%d, acks %d, id %.5q: Add = %v, %v; %d wait", version, req.Acks, id.V, answered, err, flight.Len())
				}
			}
		}
	}
}

func TestInFlightRefusals(t *testing.T) {
	var flight kcodec.InFlight[int]
	for request, want := range map[string]error{
		"000c 00":                                wire.ErrTruncated,
		"0000 0063 00000001 ffff 00  00 0001":    wire.ErrVersion,
		"0000 0003 00000001 ffff  0009 'a' 0001": wire.ErrTruncated,
		"0000 0009 00000001 ffff 00  ffffffffff": wire.ErrMalformed,
		"0000 0000 00000001 ffff  00":            wire.ErrTruncated,
	} {
		_, err := flight.Add(frame(request), 0)
		wantError(t, err, want, "")
	}
	_, err := flight.Match(responseFrame(1))
	wantError(t, err, wire.ErrMalformed, "is 1, but no request waits")

	_, err = flight.Add(frame("03e7 0005 00000007 ffff"), 0) // an API that kmsg lacks
	check(t, err)
	_, err = flight.Match(responseFrame(8))
	wantError(t, err, wire.ErrMalformed, "is 8, but the oldest request in flight is 7")
	_, err = flight.Match(frame("00"))
	wantError(t, err, wire.ErrTruncated, "")
	if p, err := flight.Match(responseFrame(7)); err != nil || p.APIKey != 999 {
		t.Errorf("after the refusals, Match = %+v, %v", p, err)
	}
}

func TestInFlightAcrossGoroutines(t *testing.T) {
	var flight kcodec.InFlight[int]
	conn := make(chan int, 500)
	go func() {
		defer close(conn)
		for id := range cap(conn) {
			if _, err := flight.Add(heartbeatFrame(id), id); err != nil {
				t.Error(err)
			}
			conn <- id
		}
	}()
	for id := range conn {
		if p, err := flight.Match(responseFrame(id)); err != nil || p.Value != id {
			t.Errorf("Match(%d) = %+v, %v", id, p, err)
		}
	}
}

func TestInFlightAllocatesNothing(t *testing.T) {
	var flight kcodec.InFlight[int]
	request, response := frame("0000 0009 00000007 0001 'c' 01 05 01 aa  00 ffff"), responseFrame(7)
	allocatesNothing(t, "Add and Match", func() error {
		for range 5 {
			_, err := flight.Add(request, 1)
			check(t, err)
		}
		for range 5 {
			_, err := flight.Match(response)
			check(t, err)
		}
		return nil
	})
}
