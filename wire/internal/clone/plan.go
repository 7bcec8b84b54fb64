package clone

import (
	"reflect"
	"slices"

	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/internal/typemap"
	"github.com/kcodec/kcodec/wire/internal/slab"
)

// A plan says how the values of a type are copied. If it has neither field, a walker does it.
type plan struct {
	tree   *tree // of the type, if it is one
	target *tree // of what the type points to, if that is one and is no error
}

// A tree is a type that is made of numbers, strings, slices and structs alone, and does not hold
// itself. Every message is one. Its copy takes one allocation for each type of element, and one
// for all strings and numbers.
type tree struct {
	t      reflect.Type
	root   *shape
	slices []reflect.Type // those whose elements hold pointers; a list's slot is an index of this
}

// A shape lists the pointers in a value, by their offsets.
type shape struct {
	size     int
	texts    []int
	lists    []list
	storages []int
}

// A list is a slice in a value.
type list struct {
	at      int
	element *shape
	slot    int // the index of its type in the tree's slices, or -1 if the elements hold no pointer
}

func (s *shape) hasPointers() bool { return len(s.texts)+len(s.lists)+len(s.storages) > 0 }

var plans typemap.Map[plan]

func planOf(t reflect.Type) plan { return plans.Get(t, newPlan) }

func newPlan(t reflect.Type) plan {
	if t.Kind() == reflect.Pointer && !isPlainError(t) {
		return plan{target: newTree(t.Elem())}
	}
	return plan{tree: newTree(t)}
}

// newTree returns nil if t is no tree.
func newTree(t reflect.Type) *tree {
	b := treeBuilder{tree: &tree{t: t}, shapes: map[reflect.Type]*shape{}}
	b.root = b.shapeOf(t)
	if b.root == nil {
		return nil
	}
	return b.tree
}

type treeBuilder struct {
	*tree
	shapes map[reflect.Type]*shape // nil for a type that is no tree, or is still being described
}

func (b treeBuilder) shapeOf(t reflect.Type) *shape {
	if s, met := b.shapes[t]; met {
		return s
	}
	b.shapes[t] = nil
	if s := (&shape{size: int(t.Size())}); b.add(s, t, 0) {
		b.shapes[t] = s
	}
	return b.shapes[t]
}

// add lists in s the pointers of a value of type t at the offset at. It reports whether t is a tree.
func (b treeBuilder) add(s *shape, t reflect.Type, at int) bool {
	switch t.Kind() {
	case reflect.String:
		s.texts = append(s.texts, at)
	case reflect.Slice:
		element := b.shapeOf(t.Elem())
		if element == nil {
			return false
		}
		s.lists = append(s.lists, list{at, element, b.slot(t, element)})
	case reflect.Array:
		element := b.shapeOf(t.Elem())
		return element != nil && !element.hasPointers()
	case reflect.Struct:
		for k := range t.NumField() {
			if field := t.Field(k); !b.add(s, field.Type, at+int(field.Offset)) {
				return false
			}
		}
	case reflect.Pointer:
		if t != reflect.TypeFor[*slab.Set]() { // which only a wire.Storage has
			return false
		}
		s.storages = append(s.storages, at)
	case reflect.Interface, reflect.Map, reflect.Chan, reflect.Func, reflect.UnsafePointer:
		return false
	}
	return true
}

func (b treeBuilder) slot(slice reflect.Type, element *shape) int {
	if !element.hasPointers() {
		return -1
	}
	if !slices.Contains(b.slices, slice) {
		b.slices = append(b.slices, slice)
	}
	return slices.Index(b.slices, slice)
}

func textAt(v mem.Place, at int) *string   { return mem.As[string](v.Plus(at)) }
func listAt(v mem.Place, at int) *mem.List { return mem.As[mem.List](v.Plus(at)) }
