// Package pattern parses the regular expressions that clients send, within limits on time and memory.
package pattern

import (
	"math"
	"regexp"
	"regexp/syntax"
	"strings"
)

const (
	// MaxLen is the length of the longest string that a broker reads.
	MaxLen = math.MaxInt16

	// maxLargeClasses limits what the parser expands: \pL becomes kilobytes of ranges, and to ignore case
	// it visits each character of a range. Thousands of those fit into MaxLen, and would take a minute.
	maxLargeClasses = 16
)

// These may also match text that only looks like it, such as a quotation.
var (
	ignoresCase     = regexp.MustCompile(`\(\?[msU]*i`)
	rangePastLatin1 = regexp.MustCompile(`-(\\x\{|[^\x00-\xff])`)
)

// Parse parses an expression in RE2's syntax, which is Kafka's. An error is a *syntax.Error.
func Parse(expression string) (*syntax.Regexp, error) {
	if len(expression) > MaxLen || largeClasses(expression) > maxLargeClasses {
		return nil, &syntax.Error{Code: syntax.ErrLarge, Expr: expression}
	}
	return syntax.Parse(expression, syntax.Perl)
}

func largeClasses(expression string) int {
	n := strings.Count(expression, `\p`) + strings.Count(expression, `\P`)
	if ignoresCase.MatchString(expression) {
		n += len(rangePastLatin1.FindAllStringIndex(expression, maxLargeClasses+1))
	}
	return n
}
