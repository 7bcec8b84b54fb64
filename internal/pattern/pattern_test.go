package pattern_test

import (
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/pattern"
)

func TestLimits(t *testing.T) {
	for _, tt := range []struct {
		name, start, repeated string
		most                  int
	}{
		{"letters", "", "a", pattern.MaxLen},
		{"Unicode classes", "", `\pL`, 16},
		{"negated ones", "", `[\P{Greek}]`, 16},
		{"ranges in any case", "(?si)", "[а-я]", 16},
		{"escaped ones", "(?i)", `[b-\x{200}]`, 16},
		{"ranges in one case", "", "[а-я]", pattern.MaxLen / len("[а-я]")},
		{"ASCII ranges in any case", "(?i)", "[a-z]", (pattern.MaxLen - 4) / 5},
	} {
		expression := tt.start + strings.Repeat(tt.repeated, tt.most)
		if _, err := pattern.Parse(expression); err != nil {
			t.Errorf("%d %s are refused", tt.most, tt.name)
		}
		if _, err := pattern.Parse(expression + tt.repeated); err == nil {
			t.Errorf("%d %s pass", tt.most+1, tt.name)
		}
	}
}
