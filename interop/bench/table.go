package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A table is printed as Markdown that also reads well as plain text.
type table struct {
	title string
	rows  [][]string // the first is the head
	note  string     // follows the rows

	textColumns int // how many columns, from the left, are not numbers
}

func newTable(title string, head ...string) *table {
	return &table{title: title, rows: [][]string{head}, textColumns: 1}
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (t *table) String() string { return "### " + t.title + "\n\n" + t.markdown() }

// markdown leaves out the title.
func (t *table) markdown() string {
	if t.rows == nil {
		return t.note + "\n"
	}
	widths := make([]int, len(t.rows[0]))
	rule := make([]string, len(widths))
	for c := range widths {
		for _, row := range t.rows {
			if c < len(row) {
				widths[c] = max(widths[c], len([]rune(row[c])), 3)
			}
		}
		rule[c] = strings.Repeat("-", widths[c]-1) + ":"
		if c < t.textColumns {
			rule[c] = strings.Repeat("-", widths[c])
			widths[c] = -widths[c] // which fmt takes as flush left
		}
	}

	var b strings.Builder
	for _, row := range slices.Insert(slices.Clone(t.rows), 1, rule) {
		row = append(slices.Clone(row), make([]string, len(widths)-len(row))...)
		b.WriteByte('|')
		for c := range row {
			fmt.Fprintf(&b, " %*s |", widths[c], row[c])
		}
		b.WriteByte('\n')
	}
	if t.note != "" {
		b.WriteString("\n" + t.note + "\n")
	}
	return b.String()
}

func times(x float64) string { return fmt.Sprintf("%.2f", x) }

// ratioCell is empty if a side does not take part.
func ratioCell(m match) string {
	if m.ours == nil || m.peer == nil {
		return ""
	}
	return times(m.ratio())
}

func nanos(o *op) string {
	if o == nil {
		return ""
	}
	return fmt.Sprintf("%.0f", o.ns)
}

// duration gives an op's time with its unit.
func duration(o *op) string {
	switch {
	case o == nil:
		return ""
	case o.ns < 1e3:
		return count(o.ns) + " ns"
	case o.ns < 1e6:
		return count(o.ns/1e3) + " µs"
	}
	return count(o.ns/1e6) + " ms"
}

func allocsCell(m match) string {
	if m.ours == nil {
		return ""
	}
	if m.peer == nil {
		return count(m.ours.allocs)
	}
	return count(m.ours.allocs) + "/" + count(m.peer.allocs)
}

// count gives a mean count, with one decimal where that matters.
func count(x float64) string {
	if x >= 9.95 || x == math.Trunc(x) {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.1f", x)
}

// A column is the ratios of one kind of job.
type column []float64

func (c *column) add(m match) string {
	if m.ours != nil && m.peer != nil {
		*c = append(*c, m.ratio())
	}
	return ratioCell(m)
}

func (c column) mean() float64 {
	sum := 0.0
	for _, x := range c {
		sum += math.Log(x)
	}
	return math.Exp(sum / float64(len(c)))
}

// below counts the ratios that are less than x.
func (c column) below(x float64) (n int) {
	for _, ratio := range c {
		if ratio < x {
			n++
		}
	}
	return n
}

// summarize adds the mean and the lowest of each column, after skip empty cells.
func (t *table) summarize(skip int, columns ...column) {
	mean, lowest := append([]string{"**geometric mean**"}, make([]string, skip)...), append([]string{"**lowest**"}, make([]string, skip)...)
	for _, c := range columns {
		if len(c) == 0 {
			mean, lowest = append(mean, ""), append(lowest, "")
			continue
		}
		mean, lowest = append(mean, "**"+times(c.mean())+"**"), append(lowest, "**"+times(slices.Min(c))+"**")
	}
	t.add(mean...)
	t.add(lowest...)
}
