package client

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// A PanicError is what Run returns after a handler, a hook or a credential source has panicked.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // of the goroutine, at the panic
}

// Error gives the value and the stack, as the runtime would have printed them.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns the value, if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// errGoexit stands for the result of a function that has ended its goroutine, as t.Fatal does.
var errGoexit = errors.New("it called runtime.Goexit")

// catchPanic returns the error of f, or a [PanicError].
func catchPanic(f func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	return f()
}
