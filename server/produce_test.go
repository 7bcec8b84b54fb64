package server_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/kcodec/kcodec/internal/producecases"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/record/compress"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

func TestCheckProduce(t *testing.T) {
	s := &record.Scanner{Decompressor: new(compress.Codecs)}
	// Kafka 4.4.0 never answers null records.
	for _, c := range append(producecases.All(), producecases.Case{Name: "null", Version: 9, Code: kmsg.CodeInvalidRecord}) {
		t.Run(c.Name, func(t *testing.T) {
			err := server.CheckProduce(s, c.Set, c.Version)
			if code, _ := wire.CodeOf(err); code != c.Code || !errors.Is(err, c.Code.Err()) {
				t.Fatalf("error = %v, want %v", err, c.Code)
			}
			if b := s.Batch(); err == nil && c.Version >= 3 && (b.Count != 3 || !bytes.HasPrefix(c.Set, b.Raw)) {
				t.Errorf("the scanner is left at %+v, want the set's batch", b)
			}
		})
	}
}

func produced(t *testing.T, codec record.Compression) []byte {
	t.Helper()
	b, h := record.Builder{Compressor: new(compress.Codecs)}, record.NewBatch()
	h.Compression = codec
	b.Reset(h)
	b.Add(1, nil, make([]byte, 1000))
	set, err := b.AppendTo(nil)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestCheckProduceKeepsTheScannersCause(t *testing.T) {
	for _, tt := range []struct {
		s     *record.Scanner
		code  wire.ErrorCode
		cause error
	}{
		{new(record.Scanner), kmsg.CodeUnsupportedCompressionType, record.ErrNoDecompressor},
		{&record.Scanner{Decompressor: &compress.Codecs{MaxDecompressedSize: 100}}, kmsg.CodeMessageTooLarge, wire.ErrTooLarge},
	} {
		if err := server.CheckProduce(tt.s, produced(t, record.Gzip), 9); !errors.Is(err, tt.code.Err()) || !errors.Is(err, tt.cause) {
			t.Errorf("error = %v, want %v and %v", err, tt.code, tt.cause)
		}
	}
}

func TestCheckProduceAllocatesNothing(t *testing.T) {
	s, set := new(record.Scanner), produced(t, record.Uncompressed)
	if n := testing.AllocsPerRun(10, func() { _ = server.CheckProduce(s, set, 9) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
