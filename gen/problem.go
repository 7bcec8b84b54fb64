package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A place is where in the schemas something stands.
type place struct {
	file  string
	line  int
	field string // path of the field, or the message's name
}

func (p place) onLine(line int) place {
	p.line = cmp.Or(line, p.line)
	return p
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

type problem struct {
	place
	what string
}

// problems are the mistakes found in the schemas.
type problems []problem

func (ps *problems) add(at place, format string, args ...any) {
	*ps = append(*ps, problem{at, fmt.Sprintf(format, args...)})
}

func (ps problems) sorted() problems {
	slices.SortStableFunc(ps, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	return slices.Compact(ps)
}

func (ps problems) Error() string {
	lines := make([]string, len(ps))
	for k, p := range ps {
		lines[k] = fmt.Sprintf("%s: %s: %s", p.place, p.field, p.what)
	}
	return strings.Join(lines, "\n")
}

// suggestion names the candidate that word is probably a misspelling of, as the end of a sentence.
func suggestion(word string, candidates []string) string {
	best, bestDistance := "", min(3, len(word)/3+1)
	for _, c := range candidates {
		if len(word) > len(c)+bestDistance {
			continue
		}
		if d := editDistance(strings.ToLower(word), strings.ToLower(c)); d < bestDistance {
			best, bestDistance = c, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
