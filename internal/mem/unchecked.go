//go:build !purego && !race

package mem

// Checked says that the typed accessors of package layout compare each cast with the field's type.
const Checked = false
