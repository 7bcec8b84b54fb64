package queue

import (
	"errors"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/examples/blocking"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/wire"
)

// A fetcher runs the member's share session with one broker.
type fetcher struct {
	*member
	addr    string
	client  *blocking.Client // its own, because a session lasts only as long as its connection
	session consumer.ShareSession
	req     kmsg.ShareFetchRequest
	resp    kmsg.ShareFetchResponse
	records record.Scanner
}

func (m *member) fetchFrom(addr string) {
	f := &fetcher{member: m, addr: addr, client: blocking.New(m.Config.Config)}
	defer f.client.Close()
	f.session.GroupID, f.session.MemberID = m.Group, m.id
	f.records.Decompressor = new(compress.Codecs)

	for failures := 0; m.running.Err() == nil; {
		routes := m.routes.Load()
		if !f.session.Fill(&f.req, routes.byBroker[addr]) {
			blocking.Backoff(m.running, 1) // nothing is assigned here just now
		} else if err := f.fetch(routes); err != nil {
			m.Logger.Warn("share fetch failed", "broker", addr, "err", err)
			m.stale.Store(true)
			blocking.Backoff(m.running, failures)
			failures++
		} else {
			failures = 0
		}
	}
	if err := f.acknowledge(f.session.FillClose); err != nil {
		m.Logger.Warn("closing the share session failed, so records may be delivered again", "broker", addr, "err", err)
	}
}

// fetch sends the request, which also acknowledges the last one's records, and handles the response.
func (f *fetcher) fetch(routes *routes) error {
	if err := f.client.Call(f.requests, f.addr, &f.req, &f.resp); err != nil {
		f.failIfFatal(err)
		return err
	}
	scanner, err := f.session.Handle(&f.resp, &f.records)
	if err != nil {
		f.failIfFatal(err)
		return err
	}
	var jobs []job
	for scanner.Next() {
		d := Delivery{Record: keep(*f.records.Record()), Partition: routes.name(scanner.Partition()), Count: scanner.DeliveryCount()}
		jobs = append(jobs, job{d, scanner.Partition()})
	}
	err = f.work(jobs, time.Duration(f.resp.AcquisitionLockTimeoutMs)*time.Millisecond)
	// The records of a refused acknowledgement or of a damaged batch are delivered again.
	for _, err := range scanner.Errors() {
		if _, fromBroker := wire.CodeOf(err); fromBroker && !err.Acknowledging {
			f.failIfFatal(err)
		}
	}
	return errors.Join(err, scanner.Err())
}

func (f *fetcher) failIfFatal(err error) {
	if blocking.Action(kmsg.KeyShareFetch, err) == consumer.ActionFail {
		f.fail(err)
	}
}
