package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// chart draws the rows' ratios as bars, in SVG.
func chart(rows []trafficRow) string {
	const left, top, plotWidth, barHeight, rowHeight = 130, 76, 580, 11, 46
	series := []struct {
		label, color string
		of           func(trafficRow) match
		ratios       column
	}{
		{label: "decode, reused", color: "#0072b2", of: func(r trafficRow) match { return r.reused }},
		{label: "decode, new", color: "#56b4e9", of: func(r trafficRow) match { return r.fresh }},
		{label: "encode", color: "#e69f00", of: func(r trafficRow) match { return r.encode }},
	}
	longest := 1.0
	for k := range series {
		for _, r := range rows {
			series[k].ratios.add(series[k].of(r))
		}
		for _, x := range series[k].ratios {
			longest = max(longest, x)
		}
	}
	scale, bottom := plotWidth/math.Ceil(longest), top+len(rows)*rowHeight

	var b strings.Builder
	put := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	put(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 %d" width="760" font-family="sans-serif" font-size="12" fill="#222">`, bottom+26)
	put(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	put(`<text x="16" y="26" font-size="16" font-weight="bold">Times as fast as franz-go's kmsg, on varied messages</text>`)
	for k, s := range series {
		x := []int{16, 280, 530}[k]
		put(`<rect x="%d" y="42" width="11" height="11" fill="%s"/><text x="%d" y="52">%s: mean %.1f×, lowest %.1f×</text>`,
			x, s.color, x+16, s.label, s.ratios.mean(), slices.Min(s.ratios))
		for j, r := range rows {
			if m, y := s.of(r), top+j*rowHeight+k*(barHeight+1); m.ours != nil {
				put(`<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/><text x="%.1f" y="%d" font-size="11">%.1f</text>`,
					left, y, m.ratio()*scale, barHeight, s.color, left+m.ratio()*scale+4, y+barHeight-1, m.ratio())
			}
		}
	}
	for j, r := range rows {
		put(`<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, top+j*rowHeight+22, r.name)
	}
	put(`<path d="M%.1f %dV%d" stroke="#222" stroke-dasharray="3 3"/><text x="%.1[1]f" y="%[4]d" text-anchor="middle">kmsg = 1</text>`, left+scale, top-6, bottom, bottom+14)
	put(`</svg>`)
	return b.String()
}
