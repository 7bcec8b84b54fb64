package wire_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/wire"
)

func TestErrorCodeNames(t *testing.T) {
	for _, tt := range []struct {
		code      wire.ErrorCode
		name      string
		retriable bool
	}{
		{-1, "UNKNOWN_SERVER_ERROR", false},
		{0, "NONE", false},
		{1, "OFFSET_OUT_OF_RANGE", false},
		{2, "CORRUPT_MESSAGE", true},
		{16, "NOT_COORDINATOR", true},
		{25, "UNKNOWN_MEMBER_ID", false},
		{27, "REBALANCE_IN_PROGRESS", false},
		{100, "UNKNOWN_TOPIC_ID", true},
		{-2, "ErrorCode(-2)", false},
		{math.MaxInt16, "ErrorCode(32767)", false},
	} {
		if name, retriable := tt.code.String(), tt.code.Retriable(); name != tt.name || retriable != tt.retriable {
			t.Errorf("code %d is %s, retriable %t; want %s, %t", tt.code, name, retriable, tt.name, tt.retriable)
		}
	}
}

func TestEveryErrorCodeSurvivesWrapping(t *testing.T) {
	for n := math.MinInt16; n <= math.MaxInt16; n++ {
		code := wire.ErrorCode(n)
		if code == 0 {
			continue
		}
		if meaning, ok := strings.CutPrefix(code.Err().Error(), code.String()+": "); !ok || meaning == "" {
			t.Fatalf("code %d reads %q, want its name and a meaning", n, code.Err())
		}
		err := errors.Join(io.EOF, fmt.Errorf("joining: %w", code.Err()))
		if !errors.Is(err, code.Err()) || errors.Is(err, (code+1).Err()) {
			t.Fatalf("errors.Is does not tell code %d from the next", n)
		}
		if got, ok := wire.CodeOf(err); got != code || !ok {
			t.Fatalf("CodeOf = %d, %t; want %d, true", got, ok, n)
		}
	}
}

func TestSuccessIsNoError(t *testing.T) {
	if err := wire.ErrorCode(0).Err(); err != nil {
		t.Errorf("code 0 gives the error %v", err)
	}
	for _, err := range []error{nil, io.EOF, &wire.Error{Err: wire.ErrTruncated}} {
		if code, ok := wire.CodeOf(err); code != 0 || ok {
			t.Errorf("CodeOf(%v) = %d, %t; want 0, false", err, code, ok)
		}
	}
}

func ExampleErrorCode_Err() {
	code := wire.ErrorCode(16) // from a response
	err := fmt.Errorf("committing: %w", code.Err())

	fmt.Println(err)
	if code, ok := wire.CodeOf(err); ok && code.Retriable() {
		fmt.Println("try again after", code)
	}
	// Output:
	// committing: NOT_COORDINATOR: another broker is the coordinator; look it up again
	// try again after NOT_COORDINATOR
}
