package oracle

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/kcodec/kcodec/wire"
)

// An object is a struct in the JSON form that Codec.java describes. Its values are nil, bool,
// json.Number, string, []any and object.
type object = map[string]any

const tagsKey = "_tags"

// valueOf returns all the fields of m, those that some versions lack too.
func valueOf(m wire.Message) object {
	return structValue(reflect.ValueOf(m).Elem(), m.Schema().Fields)
}

func structValue(v reflect.Value, fields []wire.Field) object {
	tags := []any{}
	if unknown := v.FieldByName("UnknownTags"); unknown.IsValid() {
		for _, tag := range unknown.Interface().([]wire.Tag) {
			tags = append(tags, object{"key": unsigned(uint64(tag.Key)), "data": base64.StdEncoding.EncodeToString(tag.Data)})
		}
	}
	o := object{tagsKey: tags}
	for _, f := range fields {
		value := fieldValue(v.FieldByName(f.GoName), f)
		o[strings.ToLower(f.Name)] = value // of two fields with one name, the later has it in the newest release
		if f.RenamedTo != "" {
			o[strings.ToLower(f.RenamedTo)] = value // each release takes the name that it knows
		}
	}
	return o
}

func fieldValue(v reflect.Value, f wire.Field) any {
	if strings.HasPrefix(v.Type().Name(), "Null[") {
		if !v.FieldByName("Valid").Bool() {
			return nil
		}
		v = v.FieldByName("V")
	}
	if !f.Array {
		return elementValue(v, f)
	}
	f.NullableVersions = "" // of the array, not of its elements
	array := make([]any, v.Len())
	for i := range array {
		array[i] = elementValue(v.Index(i), f)
	}
	return array
}

func elementValue(v reflect.Value, f wire.Field) any {
	switch f.Type {
	case wire.TypeStruct:
		return structValue(v, f.Fields)
	case wire.TypeBool, wire.TypeString:
		return v.Interface()
	case wire.TypeBytes, wire.TypeRecords, wire.TypeUUID:
		if f.Type != wire.TypeUUID && v.IsNil() && f.NullableVersions != "" && f.NullableVersions != "none" {
			return nil
		}
		return base64.StdEncoding.EncodeToString(v.Bytes())
	case wire.TypeFloat64:
		return signed(int64(math.Float64bits(v.Float())))
	case wire.TypeUint16, wire.TypeUint32:
		return unsigned(v.Uint())
	default:
		return signed(v.Int())
	}
}

func signed(n int64) json.Number    { return json.Number(strconv.FormatInt(n, 10)) }
func unsigned(n uint64) json.Number { return json.Number(strconv.FormatUint(n, 10)) }

// sameValue returns an error that names a field in which our value differs from Java's. Each side
// may have fields for versions that the other lacks; any other missing field shows in the bytes.
func sameValue(ours, java any) error {
	switch java := java.(type) {
	case object:
		if ours, ok := ours.(object); ok {
			return sameObject(ours, java)
		}
	case []any:
		if ours, ok := ours.([]any); ok && len(ours) == len(java) {
			for i := range java {
				if err := sameValue(ours[i], java[i]); err != nil {
					return fmt.Errorf("[%d]%w", i, err)
				}
			}
			return nil
		}
	case string:
		// We keep the bytes of a string that is not UTF-8, where Java puts U+FFFD in their place.
		if ours, ok := ours.(string); ok && (ours == java || !utf8.ValidString(ours) && soundPart(ours) == soundPart(java)) {
			return nil
		}
	default:
		if ours == java {
			return nil
		}
	}
	return fmt.Errorf(" is %.200s, in Java %.200s", fmt.Sprintf("%#v", ours), fmt.Sprintf("%#v", java))
}

func soundPart(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, ""), string(utf8.RuneError), "")
}

func sameObject(ours, java object) error {
	for key, want := range java {
		got, ok := ours[key]
		if !ok {
			continue
		}
		if key == tagsKey {
			want = sortedTags(want.([]any))
		}
		if err := sameValue(got, want); err != nil {
			return fmt.Errorf(".%s%w", key, err)
		}
	}
	return nil
}

// sortedTags does to Java's unknown tags what Decode promises: it sorts them, and keeps the last
// of a repeated one. Java keeps them as they came, and then cannot write them.
func sortedTags(tags []any) []any {
	last := make(map[json.Number]any)
	for _, tag := range tags {
		last[tag.(object)["key"].(json.Number)] = tag
	}
	keys := slices.SortedFunc(maps.Keys(last), func(a, b json.Number) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	sorted := make([]any, len(keys))
	for i, key := range keys {
		sorted[i] = last[key]
	}
	return sorted
}
