package wire

import "github.com/kcodec/kcodec/wire/internal/slab"

// Storage is the field in which a reused message keeps the arrays that Decode cuts its slices from.
// It is no part of the message's value, and a copy of the message does not use it.
type Storage struct{ slabs *slab.Set } //nolint:unused // package impl reaches it by its address

// Equal reports true, so that go-cmp ignores the field.
func (Storage) Equal(Storage) bool { return true }
