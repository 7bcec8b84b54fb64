package oracle

import "fmt"

// A Batch is a record batch, or a legacy message set, as Java sees it.
type Batch struct {
	Magic         int8
	Compression   string // as in compression.type
	BaseOffset    int64
	LeaderEpoch   int32
	ProducerID    int64
	ProducerEpoch int16
	BaseSequence  int32
	Transactional bool
	LogAppendTime bool // when writing, the first record's timestamp serves as the broker's
	Records       []Record

	// WriteBatch ignores these two: they follow from the records.
	LastOffset, MaxTimestamp int64
}

// A Record is one record of a Batch. Nil stands for null.
type Record struct {
	Offset, Timestamp int64
	Key, Value        []byte
	Headers           []Header
}

// A Header is one header of a Record.
type Header struct {
	Key   string
	Value []byte
}

// WriteBatch has Kafka's MemoryRecordsBuilder write the batch.
func (o *Oracle) WriteBatch(b *Batch) ([]byte, error) {
	a, err := o.ask(question{Op: "writeBatch", Batch: b})
	return a.Bytes, err
}

// ReadBatches has Kafka verify and read a record set.
func (o *Oracle) ReadBatches(set []byte) ([]Batch, error) {
	a, err := o.ask(question{Op: "readBatches", Bytes: set})
	if a.Refused != "" {
		return nil, fmt.Errorf("refused by Java: %s", a.Refused)
	}
	return a.Batches, err
}
