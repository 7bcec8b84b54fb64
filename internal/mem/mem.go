// Package mem says what Go gives no safe way to say, in every build: where something lies in
// memory, a slice of a type that is known only at run time, and a string that shares bytes.
//
// Offsets and sizes come from package reflect, never from the input. With reflect.Value in the
// place of a [Place], the table engine would check a type for each field.
package mem

import (
	"reflect"
	"unsafe"
)

// A Place points at a struct of a message, or at a field of one.
type Place struct{ p unsafe.Pointer }

// Of returns where p points.
func Of[T any](p *T) Place { return Place{unsafe.Pointer(p)} }

// OfAny returns where the pointer m points, without moving its target to the heap.
func OfAny(m any) Place { return Place{(*[2]unsafe.Pointer)(unsafe.Pointer(&m))[1]} }

// OfValue returns where the addressable v lies.
func OfValue(v reflect.Value) Place { return Place{v.Addr().UnsafePointer()} }

// OfPointer returns where the pointer v points.
func OfPointer(v reflect.Value) Place { return Place{v.UnsafePointer()} }

// Bytes views the n bytes from p on.
func (p Place) Bytes(n int) []byte { return *(*[]byte)(unsafe.Pointer(&List{p, n, n})) }

// IsNil reports whether p points nowhere.
func (p Place) IsNil() bool { return p.p == nil }

// Plus returns the place n bytes further on.
func (p Place) Plus(n int) Place { return Place{unsafe.Add(p.p, n)} }

// Address is p as a number, which keeps nothing alive.
func (p Place) Address() uintptr { return uintptr(p.p) }

// Value returns the settable value of type t at p.
func (p Place) Value(t reflect.Type) reflect.Value { return reflect.NewAt(t, p.p).Elem() }

// As returns p as a pointer to a T, which nothing checks. For a field of a message, use the typed
// accessors of package layout.
func As[T any](p Place) *T { return (*T)(p.p) }

// Func returns f as a function of a Place. A closure would add a call, and code for each T.
func Func[T any](f func(*T)) func(Place) { return *(*func(Place))(unsafe.Pointer(&f)) }

// SizeOf is the size of a T.
func SizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// A List is a slice of any type.
type List struct {
	First    Place
	Len, Cap int
}

// ListSize is the size of a slice.
const ListSize = int(unsafe.Sizeof(List{}))

// ListOf returns *p as a List.
func ListOf[T any](p *[]T) *List { return (*List)(unsafe.Pointer(p)) }

// At returns the element k, which may be in spare capacity, of elements of the given size.
func (l *List) At(k, size int) Place { return l.First.Plus(k * size) }

// Untouched reports whether l is nil, or is what a message's Reset makes of nil: empty, and pointing at itself.
func (l *List) Untouched() bool { return l.First.p == nil || l.First.p == unsafe.Pointer(l) }

// Make gives l, whose type is slice, a new array of n elements.
func (l *List) Make(slice reflect.Type, n int) {
	*l = List{}
	Of(l).Value(slice).Grow(n)
	l.Len, l.Cap = n, n
}

var nothing [1]uint64

// Nothing is where a slice that is empty, but not nil, may point.
func Nothing() Place { return Place{unsafe.Pointer(&nothing)} }

// Drop makes l let go of its array. It is then empty, and nil only if it was.
func (l *List) Drop() {
	if l.Cap != 0 {
		*l = List{First: Nothing()}
	}
}

// BytesOf views s. The result must not be written to.
func BytesOf(s string) []byte {
	return *(*[]byte)(unsafe.Pointer(&List{Place{unsafe.Pointer(unsafe.StringData(s))}, len(s), len(s)}))
}

// TextOf views b, which must never be written to again.
func TextOf(b []byte) string { return *(*string)(unsafe.Pointer(&b)) }

// Overlap reports whether a and b share a byte. It may also say so of an empty one within the other.
func Overlap(a, b []byte) bool { return within(a, unsafe.SliceData(b), len(b)) }

// OverlapText is Overlap for a string.
func OverlapText(a []byte, s string) bool { return within(a, unsafe.StringData(s), len(s)) }

func within(a []byte, p *byte, n int) bool {
	return uintptr(unsafe.Pointer(p))-uintptr(unsafe.Pointer(unsafe.SliceData(a)))+uintptr(n-1) < uintptr(len(a))+uintptr(n-1)
}
