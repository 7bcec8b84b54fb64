package kjson

import (
	"bytes"
	"sync"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/wire"
)

var writers = sync.Pool{New: func() any { return new(msgjson.Writer) }}

// Marshal returns m as one line of JSON, with the fields of the given version.
//
// Like Kafka, it refuses a null where the version allows none, and a field that is set but absent
// at that version, unless the schema calls it ignorable. The error is a [*wire.Error].
func Marshal(m wire.Message, version int16) ([]byte, error) {
	w := writers.Get().(*msgjson.Writer)
	defer writers.Put(w)
	w.Reset()
	if err := w.CheckedMessage(m, version); err != nil {
		return nil, named(err, m, version)
	}
	return bytes.Clone(w.Bytes()), nil
}

// named completes an error with the message that it is about.
func named(err *wire.Error, m wire.Message, version int16) error {
	err.Message = m.Schema().Name
	err.Version = version
	return err
}
