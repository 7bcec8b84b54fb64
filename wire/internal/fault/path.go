package fault

import (
	"strings"

	"github.com/kcodec/kcodec/internal/layout"
)

const unknownTags = "UnknownTags"

// A path leads from a message to a value in it.
type path []step

// A step is a field, an element, or a tag section.
type step struct {
	field  *layout.Field // nil for the other two
	index  int           // of an element
	tagged bool          // it is a tag section, or a field in one
	start  int           // its position
}

func (p path) String() string {
	var b strings.Builder
	for _, s := range p {
		switch {
		case s.field != nil:
			b.WriteString("." + s.field.GoName)
		case s.tagged:
			b.WriteString("." + unknownTags)
		default:
			b.WriteString("[" + itoa(s.index) + "]")
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}
