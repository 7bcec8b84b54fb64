// Package impl holds the helpers that generated code calls. Programs have no use for it, and
// should not call it: it trusts its caller to pass positions that came from it.
//
// # Positions
//
// A helper takes a buffer and a position in it, and returns the position after its field, or
// [Failed]. A helper that is given Failed returns Failed, so generated code need not check each
// step. Nothing on the good path knows about errors: after a failure, package fault walks the
// same bytes, and finds the field and the cause.
//
// # Inlining
//
// Some helpers have a fast path that must be inlined, and a call for the rest. The compiler
// charges a direct call 57 of the 80 points that an inlined function may cost, but a call of a
// parameter only 17; once the function is inlined the parameter is a constant, and is inlined in
// turn if it is small. So such a helper hands its two halves to a dispatcher, such as decodeOr.
//
// Each half is a method. A profile-guided build rewrites a hot call of a parameter into a test and a
// direct call, after which the dispatcher is too large to be inlined, and a Metadata response takes
// twice as long. It leaves methods alone.
//
// Each such device has its gain beside it: how much faster the workloads of docs/performance.md
// are with it than without. One that gains under 5% is not kept.
package impl

import "github.com/kcodec/kcodec/wire/internal/varint"

// UpgradeKcodecOrRunGoGenerateV4 is named by every generated file, so that code from any other
// generator fails to compile, with the remedy in the message. Its number changes with the helpers.
const UpgradeKcodecOrRunGoGenerateV4 = true

// Failed is the position after a failure. As a uint it is beyond any buffer, and adding a length
// to it does not wrap around.
const Failed = varint.Failed

// Window returns b[i:i+n:i+n]. n must be above 0, and [Has] must have said yes.
func Window(b []byte, i, n int) []byte { return addrOf(b).plus(i).window(n) }

// Has reports whether b has n bytes at position i.
func Has(b []byte, i, n int) bool { return uint(i)+uint(n) <= uint(len(b)) }
