package msgtest

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/wire"
)

// FillDistinct sets the fields of m that any of the versions has. Each array gets two elements, and
// no two strings, ids or wide numbers are the same. Error codes stay 0, and each enumeration is 3,
// which Kafka allows for all of them.
func FillDistinct(m wire.Message, versions ...int16) {
	m.Reset()
	d := distinct{versions: versions}
	d.structure(layout.Find(m))
}

type distinct struct {
	versions []int16
	last     int
}

func (d *distinct) structure(v reflect.Value, s *layout.Struct) {
	for k := range s.Fields {
		f := &s.Fields[k]
		f.SetDefault(v)
		if !slices.ContainsFunc(d.versions, f.Versions.Has) {
			continue
		}
		f.SetValid(v, true)
		if value := f.Get(v); f.Array {
			value.Set(reflect.MakeSlice(f.Slice, 2, 2))
			d.value(value.Index(0), f)
			d.value(value.Index(1), f)
		} else {
			d.value(value, f)
		}
	}
}

func (d *distinct) value(v reflect.Value, f *layout.Field) {
	d.last++
	switch {
	case f.Child != nil:
		d.structure(v, f.Child)
	case f.Type == wire.TypeString:
		v.SetString("s" + strconv.Itoa(1000+d.last))
	case f.Type == wire.TypeUUID:
		v.Set(reflect.ValueOf(wire.UUID{0: 1, 14: byte(d.last >> 8), 15: byte(d.last)}))
	case f.HoldsBytes():
		v.SetBytes([]byte{byte(d.last)})
	case f.Type == wire.TypeBool:
		v.SetBool(f.Default != "true")
	case f.Type == wire.TypeInt8 || f.GoName == "SecurityProtocol":
		v.SetInt(3)
	case v.Type() != reflect.TypeFor[wire.ErrorCode]():
		v.Set(reflect.ValueOf(d.last).Convert(v.Type()))
	}
}
