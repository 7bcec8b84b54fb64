package main

import (
	_ "embed"
	"fmt"
	"strings"
)

// recorded holds bodies that real clients and a real broker sent each other. See ./capture.
//
//go:embed clients.txt
var recorded string

// clientTraffic draws from the recorded bodies, which are of many APIs and versions.
func clientTraffic(w *world) (traffic, error) {
	var all traffic
	for line := range strings.Lines(recorded) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		var client, direction string
		var b body
		if _, err := fmt.Sscanf(line, "%s %s %d %d %x", &client, &direction, &b.key, &b.version, &b.bytes); err != nil {
			return nil, fmt.Errorf("%.40s: %w", line, err)
		}
		b.request = direction == "request"
		if err := b.check(); err != nil {
			return nil, fmt.Errorf("%s's %v %s v%d: %w", client, b.key, direction, b.version, err)
		}
		all = append(all, b)
	}
	if len(all) < trafficLen {
		return nil, fmt.Errorf("only %d bodies are recorded", len(all))
	}
	return some(w, all, trafficLen, trafficLen), nil
}
