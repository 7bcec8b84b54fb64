package fetch

import (
	"errors"

	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/internal/batchheader"
	"github.com/kcodec/kcodec/record"
)

// A Damage is a batch that cannot be read.
type Damage struct {
	Offset int64         // of the first record that could not be read
	Next   position.Mark // past the batch, or as far towards that as is sure to skip no other
	Err    error
}

func (d *Damage) Error() string { return d.Err.Error() }

// explain returns a Scanner's error as a [Damage] if it is about a batch. Reading has got to offset.
func (l Loan) explain(err error, offset int64) error {
	var located *record.Error
	isAboutBatch := errors.As(err, &located) && located.Position >= 0 && !errors.Is(err, record.ErrNoDecompressor)
	if !isAboutBatch {
		return err
	}
	next := max(endOfBatch(l.chunk.data, l.start+located.Position, !errors.Is(err, record.ErrChecksum)), offset+1)
	mark := l.MarkAt(next)
	mark.Epoch = position.NoEpoch
	return &Damage{Offset: offset, Next: mark, Err: err}
}

// endOfBatch returns the offset after the batch that holds a byte of data, or NoOffset if that cannot
// be told. If the batch's own header is not sound, the next batch has to show it.
func endOfBatch(data []byte, at int, isHeaderSound bool) int64 {
	for start := 0; ; {
		entry, _ := batchheader.First(data[start:]) // a bad length hides what follows
		if entry == nil {
			return position.NoOffset
		}
		start += len(entry)
		if start <= at {
			continue
		}
		if isHeaderSound || entry.Magic() < 2 {
			return limits{}.runOf(entry, 0).next.Offset
		}
		following, _ := batchheader.First(data[start:])
		if following == nil || following.Magic() < 2 {
			return position.NoOffset
		}
		return following.Offset()
	}
}
