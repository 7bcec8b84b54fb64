package client

import (
	"slices"

	"github.com/kcodec/kcodec/record"
)

// maxHeaders ends a batch early. A header takes two bytes in a log, and 48 in a [record.Record].
const maxHeaders = 1 << 16

// A reader cuts the records that Core lends into the handler's batches. It copies no key and no value:
// they point into Core's buffer, or into the inflater's.
type reader struct {
	scanner  record.Scanner
	inflater inflater

	isInBatch   bool  // the Scanner may have more records in its record batch
	isExhausted bool  // the Scanner has come to its end, or to an error
	afterLast   int64 // the offset after the last record that read has returned, or 0

	list    []record.Record // the memory of what read returns
	headers []record.Header // and of its headers, as the Scanner reuses its own
}

// start follows each reset of the Scanner.
func (r *reader) start() {
	r.inflater.start()
	r.isInBatch = false
	r.isExhausted = false
	r.afterLast = 0
}

// read returns up to limit records, which are valid until the next call. It returns none only at the end.
func (r *reader) read(limit int) []record.Record {
	r.list = r.list[:0]
	r.headers = r.headers[:0]
	for !r.isExhausted && len(r.list) < limit && len(r.headers) < maxHeaders {
		if r.isInBatch {
			r.readInBatch(limit)
			continue
		}
		if len(r.list) == 0 {
			r.inflater.empty()
		} else if r.inflater.stopsHere() {
			break
		}
		r.isInBatch = r.scanner.NextBatch()
		r.isExhausted = !r.isInBatch
	}
	if len(r.list) > 0 {
		r.afterLast = r.list[len(r.list)-1].Offset + 1
	}
	return slices.Clip(r.list)
}

func (r *reader) readInBatch(limit int) {
	list, current := r.list, r.scanner.Record()
	for len(list) < limit {
		if !r.scanner.NextInBatch() {
			r.isInBatch = false
			break
		}
		// The Scanner has just stored these fields one by one. Loading them in the wider steps of a
		// struct copy would stall the processor, which makes reading a quarter slower.
		list = slices.Grow(list, 1)[:len(list)+1]
		kept := &list[len(list)-1]
		kept.Offset = current.Offset
		kept.Timestamp = current.Timestamp
		kept.Key = slices.Clip(current.Key)
		kept.Value = slices.Clip(current.Value)
		if len(current.Headers) == 0 {
			kept.Headers = nil
			continue
		}
		first := len(r.headers)
		r.headers = append(r.headers, current.Headers...)
		kept.Headers = slices.Clip(r.headers[first:])
		if len(r.headers) >= maxHeaders {
			break
		}
	}
	r.list = list
}

// end returns the offset after what has been read, which is past the markers and aborted records that
// the Scanner has stepped over.
func (r *reader) end() int64 {
	next, _ := r.scanner.NextOffset()
	return max(next, r.afterLast)
}

// forget drops the views of buffers, which an idle worker would keep alive.
func (r *reader) forget() {
	clear(r.list[:cap(r.list)])
	clear(r.headers[:cap(r.headers)])
	r.scanner.Reset(nil)
}
