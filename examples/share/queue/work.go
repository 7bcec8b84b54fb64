package queue

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
)

// A job is a delivery that is waiting for its outcome.
type job struct {
	Delivery
	id consumer.PartitionID
}

// keep copies what the Scanner's next step would overwrite.
func keep(r record.Record) *record.Record {
	r.Key, r.Value, r.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), slices.Clone(r.Headers)
	for i, h := range r.Headers {
		r.Headers[i] = record.Header{Key: bytes.Clone(h.Key), Value: bytes.Clone(h.Value)}
	}
	return &r
}

// work has the jobs handled in order. The handler runs on another goroutine, so that this one can
// keep their locks from expiring.
func (f *fetcher) work(jobs []job, lock time.Duration) (err error) {
	ctx, stop := context.WithCancel(f.running)
	defer stop()
	outcomes := make(chan int8)
	go func(jobs []job) {
		defer close(outcomes)
		for i := 0; i < len(jobs) && ctx.Err() == nil; i++ {
			outcomes <- f.handle(jobs[i].Delivery)
		}
	}(jobs)
	for ticks := time.Tick(lock / 3); ; {
		select {
		case outcome, ok := <-outcomes:
			if !ok {
				return err
			}
			if err := f.session.Acknowledge(jobs[0].id, jobs[0].Offset, outcome); err != nil && !errors.Is(err, consumer.ErrNotAcquired) {
				f.fail(err)
			}
			jobs = jobs[1:]
		case <-ticks:
			if err = f.renew(jobs); err != nil { // other members may have the records
				ticks = nil
				stop()
			}
		}
	}
}

// renew sends the outcomes so far, and extends the locks of the other jobs if the broker can do that.
func (f *fetcher) renew(jobs []job) error {
	version, err := f.client.Version(f.requests, f.addr, kmsg.KeyShareAcknowledge, nil)
	for i := 0; err == nil && version >= 2 && i < len(jobs); i++ {
		err = f.session.Acknowledge(jobs[i].id, jobs[i].Offset, kmsg.AcknowledgeRenew)
	}
	if err != nil {
		return err
	}
	return f.acknowledge(f.session.FillAcknowledge)
}

func (f *fetcher) acknowledge(fill func(*kmsg.ShareAcknowledgeRequest) bool) error {
	req, resp := kmsg.NewShareAcknowledgeRequest(), kmsg.NewShareAcknowledgeResponse()
	if !fill(req) {
		return nil
	}
	if err := f.client.Call(f.requests, f.addr, req, resp); err != nil {
		return err
	}
	return f.session.HandleAcknowledge(resp)
}
