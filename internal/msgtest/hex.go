package msgtest

import (
	"encoding/hex"
	"strings"
)

// Hex reads annotated bytes: hex digits and 'quoted' words, with comments from # to the line's end.
func Hex(text string) []byte {
	b := []byte{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for _, word := range strings.Fields(line) {
			if quoted, ok := strings.CutPrefix(word, "'"); ok {
				b = append(b, strings.TrimSuffix(quoted, "'")...)
				continue
			}
			var err error
			if b, err = hex.AppendDecode(b, []byte(word)); err != nil {
				panic(err)
			}
		}
	}
	return b
}
