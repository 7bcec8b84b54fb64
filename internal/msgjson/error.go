package msgjson

import (
	"fmt"
	"strconv"

	"github.com/kcodec/kcodec/wire"
)

// fault starts an error, whose path is added on the way out.
func fault(offset int, cause error, format string, args ...any) *wire.Error {
	return &wire.Error{Offset: offset, Err: fmt.Errorf("%w: %s", cause, fmt.Sprintf(format, args...))}
}

// within puts a field's name, or an index in brackets, in front of the error's path.
func within(step string, err *wire.Error) *wire.Error {
	if err.Field != "" && err.Field[0] != '[' {
		step += "."
	}
	err.Field = step + err.Field
	return err
}

// Index returns the step of an error's path that stands for an element of an array.
func Index(k int) string { return "[" + strconv.Itoa(k) + "]" }
