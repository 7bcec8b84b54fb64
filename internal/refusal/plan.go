package refusal

import (
	"reflect"
	"slices"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

var plans = layout.Plans[plan]{Build: newPlan}

// A plan says how to refuse one version of one request.
type plan struct {
	version int16 // the nearest that the schema has
	top     answer
	list    *List // nil if the request can only be refused whole
}

// An answer says how to fill a struct of the response.
type answer struct {
	code      *layout.Field // nil if the codes are in the arrays
	constants []constant
	echoes    []echo
	arrays    []array
}

// A constant is a value that every answer has, and that is not the zero value.
type constant struct {
	to   *layout.Field
	what constantKind
	bits uint64
}

type constantKind uint8

const (
	number     constantKind = iota // bits is the value
	valid                          // bits is Valid of the wire.Null
	noBytes                        // empty, and not null
	itsDefault                     // of any other type
)

// An echo is a field of an entry that its answer repeats.
type echo struct {
	to, from  *layout.Field
	offset    int  // of the value in the entry; 0 where the entry is the value, as in an array of names
	fromOuter bool // the field is not the entry's own, but of the element around it
	mayBeNull bool
	keepsNull bool // the answer can have a null too; otherwise it gets an empty value
}

// An array is one of the response, whose elements answer those of from.
type array struct {
	to, from *layout.Field
	within   *layout.Field // if the request is nested more deeply, the array whose elements hold from
	answer   answer
}

// A source is the arrays that an entry and the element around it lie in. outer may be nil.
type source struct{ own, outer *layout.Field }

type planner struct {
	key     wire.APIKey
	version int16
}

func newPlan(m wire.Message, asked *layout.Struct, version int16) *plan {
	req := m.(wire.Request)
	resp := req.NewResponse()
	_, answered := layout.Find(resp)
	schema := resp.Schema()
	p := planner{req.APIKey(), min(max(version, schema.MinVersion), schema.MaxVersion)}

	top := answer{code: p.codeField(answered)}
	if top.code != nil {
		top.constants = p.besideCode(answered)
	}
	if top.code == nil || repeatsCode[p.key].Has(p.version) {
		top.arrays = p.arrays(answered, asked)
	}
	return &plan{version: p.version, top: top, list: p.list(answered, asked)}
}

// first returns the first field of s that the version has, and for which is holds; or nil.
func (p planner) first(s *layout.Struct, is func(*layout.Field) bool) *layout.Field {
	fields := s.InVersion(p.version)
	if k := slices.IndexFunc(fields, is); k >= 0 {
		return fields[k]
	}
	return nil
}

// codeField returns the field that has the verdict on the whole of s, or nil.
func (p planner) codeField(s *layout.Struct) *layout.Field {
	return p.first(s, func(f *layout.Field) bool { return f.GoName == "ErrorCode" || f.GoName == "PartitionErrorCode" })
}

// leadsToCode reports whether f is an array whose elements have a code, or hold others that have.
func (p planner) leadsToCode(f *layout.Field) bool {
	return f.Array && (p.codeField(f.Child) != nil || p.first(f.Child, p.leadsToCode) != nil)
}

func (p planner) firstArray(s *layout.Struct) *layout.Field {
	return p.first(s, func(f *layout.Field) bool { return f.Array })
}

// arrays plans the arrays of answered that lead to a code. They answer the first array of asked. If
// its elements lack a name or a partition that their answers have, those within them are the entries.
func (p planner) arrays(answered, asked *layout.Struct) (arrays []array) {
	outer := p.firstArray(asked)
	if outer == nil {
		return nil
	}
	direct, nested := source{own: outer}, source{p.firstArray(outer.Child), outer}
	for _, to := range answered.InVersion(p.version) {
		switch {
		case !p.leadsToCode(to):
		case p.identifies(direct, to.Child):
			arrays = append(arrays, array{to: to, from: outer, answer: p.answer(to.Child, direct)})
		case nested.own != nil && p.identifies(nested, to.Child):
			arrays = append(arrays, array{to: to, from: nested.own, within: outer, answer: p.answer(to.Child, nested)})
		}
	}
	return arrays
}

// identifies reports whether an entry has the name and the partition that its answer needs.
func (p planner) identifies(src source, answered *layout.Struct) bool {
	missing := p.first(answered, func(to *layout.Field) bool {
		role := roles[to.GoName]
		_, found := p.echo(to, src)
		return !found && (role == roleName || role == rolePartition)
	})
	return missing == nil
}

// echo finds the field of an entry that the field to of its answer repeats.
func (p planner) echo(to *layout.Field, src source) (e echo, found bool) {
	role := roles[to.GoName]
	for _, holder := range []*layout.Field{src.own, src.outer} {
		if role == "" || holder == nil {
			break
		}
		e = echo{to: to, from: holder, fromOuter: holder == src.outer, keepsNull: to.NullableVersions.Has(p.version)}
		if holder.Child == nil && holder.Elem == to.Elem {
			return e, true
		}
		e.from = p.first(holder.Child, func(from *layout.Field) bool {
			return roles[from.GoName] == role && from.Type == to.Type && from.Array == to.Array
		})
		if e.from != nil {
			e.offset, e.mayBeNull = e.from.At, e.from.Wrapped()
			return e, true
		}
	}
	return echo{}, false
}

// answer plans an element of the response, which starts as the zero value.
func (p planner) answer(answered *layout.Struct, src source) answer {
	a := answer{code: p.codeField(answered), constants: defaults(answered)}
	for _, to := range answered.InVersion(p.version) {
		e, found := p.echo(to, src)
		switch {
		case found && to.Array: // a name in several parts, as that of a quota's entity
			a.arrays = append(a.arrays, array{to: to, from: e.from, answer: p.answer(to.Child, source{own: e.from})})
		case found:
			a.echoes = append(a.echoes, e)
		}
	}
	if a.code != nil {
		a.constants = append(a.constants, p.besideCode(answered)...)
	} else {
		a.arrays = append(a.arrays, p.arrays(answered, src.own.Child)...)
	}
	return a
}

// defaults lists the defaults of s that a zero value lacks.
func defaults(s *layout.Struct) (constants []constant) {
	at := mem.OfValue(reflect.New(s.Type).Elem())
	for k := range s.Fields {
		f := &s.Fields[k]
		if !f.IsSetAt(at) {
			continue
		}
		f.SetDefaultAt(at)
		switch {
		case !f.Array && wire.TypeInt8 <= f.Type && f.Type <= wire.TypeInt64:
			constants = append(constants, constant{f, number, uint64(f.ValueAt(at).Int())})
		case f.Wrapped() && f.Child == nil && f.Default == "":
			constants = append(constants, constant{f, valid, 1})
		default:
			constants = append(constants, constant{f, itsDefault, 0})
		}
	}
	return constants
}

// besideCode lists what a struct with an error code has in place of its defaults.
func (p planner) besideCode(s *layout.Struct) (constants []constant) {
	for _, f := range s.InVersion(p.version) {
		isMessage := f.GoName == "ErrorMessage" || f.GoName == "AcknowledgeErrorMessage"
		switch {
		case isMessage && f.NullableVersions.Has(p.version): // clients then show their own text for the code
			constants = append(constants, constant{f, valid, 0})
		case f.Type == wire.TypeRecords && f.Holds != "fragment": // librdkafka fails on null
			constants = append(constants, constant{f, noBytes, 0})
		case slices.Contains(negatives[p.key], f.GoName):
			constants = append(constants, constant{f, number, 1<<64 - 1})
		}
	}
	return constants
}
