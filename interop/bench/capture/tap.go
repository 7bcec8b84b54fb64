package main

import (
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// maxAlike is how many different bodies are kept for one client, direction, API and version.
const maxAlike = 5

// A tap passes connections on to a broker unchanged, and keeps some of the bodies.
type tap struct {
	broker string

	mu     sync.Mutex
	bodies map[string][]string // in hex, by the start of their line
}

func newTap(broker string) *tap { return &tap{broker: broker, bodies: map[string][]string{}} }

func (t *tap) serve(l net.Listener) {
	for {
		client, err := l.Accept()
		if err != nil {
			return
		}
		broker, err := net.Dial("tcp", t.broker)
		if err != nil {
			client.Close()
			continue
		}
		var flight kcodec.InFlight[string]
		go relay(broker, client, func(frame []byte) error {
			var h header.Request
			body, err := kcodec.DecodeRequestHeader(nil, frame, &h)
			if err == nil {
				t.keep(h.ClientID.V, "request", h.APIKey, h.APIVersion, body)
				_, err = flight.Add(frame, h.ClientID.V)
			}
			return err
		})
		go relay(client, broker, func(frame []byte) error {
			p, err := flight.Match(frame)
			if err != nil {
				return err
			}
			api, _ := kmsg.LookupAPI(p.APIKey)
			body, err := new(header.Response).Decode(nil, frame[4:], header.ResponseVersion(p.APIKey, api.FlexibleVersions.Has(p.APIVersion)))
			t.keep(p.Value, "response", p.APIKey, p.APIVersion, body)
			return err
		})
	}
}

// relay copies frames until either side closes, or see fails.
func relay(dst, src net.Conn, see func(frame []byte) error) {
	defer dst.Close()
	for r := kcodec.NewReader(src); ; {
		frame, err := r.Next()
		if err != nil || see(frame) != nil {
			return
		}
		if _, err := dst.Write(frame); err != nil {
			return
		}
	}
}

func (t *tap) keep(client, direction string, key wire.APIKey, version int16, body []byte) {
	if len(body) == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	start, hex := fmt.Sprintf("%s %s %d %d", client, direction, key, version), fmt.Sprintf("%x", body)
	if alike := t.bodies[start]; len(alike) < maxAlike && !slices.Contains(alike, hex) {
		t.bodies[start] = append(alike, hex)
	}
}

// print writes each different body once.
func (t *tap) print(w io.Writer) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen := map[string]bool{}
	for _, start := range slices.Sorted(maps.Keys(t.bodies)) {
		for _, hex := range t.bodies[start] {
			client, line, _ := strings.Cut(start+" "+hex, " ")
			if seen[line] {
				continue
			}
			seen[line] = true
			if _, err := fmt.Fprintln(w, client, line); err != nil {
				return err
			}
		}
	}
	return nil
}
