package dump

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/kmsg"
)

// A snap length cuts the end off each long packet. Wireshark and tshark join what is left with no
// mark, so a frame's size then takes in the frames that follow it. But they start each packet on a
// new line, and so a cut shows as a frame that does not end where another starts.

// A Cut is a frame of which the capture has only a part. Its numbers are offsets in the side's data.
type Cut struct {
	Start  int
	Intact int // the bytes up to here are the start of the frame: at least its head, or else nothing
	Next   int // where the next frame starts that the capture has
}

// packets are the bytes of one side, with what the lines of the text say about its packets.
type packets struct {
	data   []byte
	starts []int // where one may start: after each line
	lines  []int // the numbers of those lines
	ends   []int // where one ends: after each line, but in a dump not between full rows
}

// endLine notes that a line has brought the data to an offset.
func (p *packets) endLine(l line, at int, endsPacket bool) {
	if n := len(p.lines); n > 0 && p.lines[n-1]+1 < l.number && len(after(p.ends, p.starts[n-1]-1)) == 0 {
		p.ends = append(p.ends, p.starts[n-1]) // the other side came in between
	}
	p.starts, p.lines = append(p.starts, at), append(p.lines, l.number)
	if endsPacket {
		p.ends = append(p.ends, at)
	}
}

// lineOf returns the number of the line that has a byte.
func (p *packets) lineOf(at int) int { return p.lines[len(p.lines)-len(after(p.starts, at))] }

// after returns the offsets that are greater than at.
func after(offsets []int, at int) []int {
	k, _ := slices.BinarySearch(offsets, at+1)
	return offsets[k:]
}

// maxFrame is far past any frame's size, and below what most text would claim.
const maxFrame = 1 << 28

// isRequestHead reports whether data starts as a request of a known API does.
func isRequestHead(data []byte) bool {
	if len(data) < frame.RequestHeadLen {
		return false
	}
	api, known := kmsg.LookupAPI(frame.APIKey(data))
	size, version := frame.Size(data), frame.APIVersion(data)
	return known && version >= 0 && version <= api.MaxVersion && size >= frame.RequestHeadLen+2 && size <= maxFrame
}

// clientID returns the length and the first bytes of a request's client id, if it has one.
func clientID(request []byte) []byte {
	id := request[min(frame.RequestHeadLen, len(request)):]
	if len(id) < 2 || int16(binary.BigEndian.Uint16(id)) <= 0 {
		return nil
	}
	return id[:min(len(id), 2+int(binary.BigEndian.Uint16(id)), 6)]
}

func (c *Connection) findCuts(requests, responses packets) {
	requests.data, responses.data = c.Requests.Data, c.Responses.Data
	client := side{packets: requests, gap: c.Requests.Gap != nil, headLen: frame.RequestHeadLen}
	// Small numbers can look like a request's head, but a client id rarely changes on a connection.
	id := clientID(requests.data)
	client.order = func(at int) (int, bool) {
		head := requests.data[at:]
		return at, isRequestHead(head) && (at == 0 || bytes.Equal(clientID(head), id))
	}
	if len(id) == 0 {
		client.sound = func(data []byte) bool { return requestLikeness(data) == 2 }
	}
	asked := map[int32]int{} // where the first request with a correlation id starts
	c.Requests.Cuts = client.cuts(func(at int) {
		id := frame.RequestID(requests.data[at:])
		if _, seen := asked[id]; !seen {
			asked[id] = at
		}
	})
	broker := side{packets: responses, gap: c.Responses.Gap != nil, headLen: frame.ResponseHeadLen}
	broker.order = func(at int) (int, bool) {
		head := responses.data[at:]
		request, ok := asked[frame.ResponseID(head)]
		return request, ok && frame.Size(head) >= frame.ResponseHeadLen && frame.Size(head) <= maxFrame &&
			requests.lineOf(request) < responses.lineOf(at)
	}
	c.Responses.Cuts = broker.cuts(func(int) {})
}

// A side is the packets of one direction, and the way to know the start of one of its frames.
type side struct {
	packets
	gap     bool // the data ends where packets were lost
	headLen int
	order   func(at int) (order int, ok bool) // later frames have a greater order
	sound   func(frame []byte) bool           // if set, it can prove a frame whole
}

func (s *side) headAt(at int) (order int, ok bool) {
	if at > len(s.data)-s.headLen {
		return 0, false
	}
	return s.order(at)
}

// boundary reports whether a frame or the end of the data is at an offset.
func (s *side) boundary(at int) bool {
	_, ok := s.headAt(at)
	return ok || at == len(s.data)
}

// endOf returns where the frame at an offset claims to end. Any end past the data is len(data)+1.
func (s *side) endOf(at int) int {
	if at > len(s.data)-frame.SizeLen {
		return len(s.data) + 1
	}
	return int(min(int64(at)+frame.Size(s.data[at:]), int64(len(s.data)+1)))
}

// cuts walks the frames, and calls seen with each whose head is there.
func (s *side) cuts(seen func(at int)) (cuts []Cut) {
	last := -1
	for at := 0; at < len(s.data); {
		intact := len(s.data)
		if ends := after(s.ends, at); len(ends) > 0 {
			intact = min(intact, ends[0])
		}
		order, known := s.headAt(at)
		if known {
			last = order
		}
		next, cut := s.endOf(at), false
		// A frame with no known head may be a SASL token or have lost its head, but at the start it
		// is rather another protocol.
		if known || at > 0 && (intact-at < s.headLen || frame.Size(s.data[at:]) < 1<<16) {
			next, cut = s.next(at, intact, last)
		}
		if known = known && (!cut || intact-at >= s.headLen); known {
			seen(at)
		} else {
			intact = at
		}
		if cut {
			cuts = append(cuts, Cut{Start: at, Intact: min(intact, next), Next: next})
		}
		at = next
	}
	return cuts
}

// next returns where the frame after the one at an offset starts, and whether that one is cut.
func (s *side) next(at, intact int, order int) (next int, cut bool) {
	end := s.endOf(at)
	if intact < end && end <= len(s.data) && s.sound != nil && s.sound(s.data[at:end]) && s.boundary(end) {
		return end, false
	}
	following, ok := s.headAt(end)
	if !ok || following <= order {
		following = math.MaxInt
	}
	// What follows may be no frame that is known here: a token, another API, the end of the capture.
	_, atPacket := slices.BinarySearch(s.ends, end)
	mayLand := s.boundary(end) || end < len(s.data) && (atPacket || end > len(s.data)-s.headLen || s.endOf(end) <= len(s.data) && s.endOf(end) >= end+s.headLen)

	for _, start := range after(s.starts, at) {
		if start >= end && (mayLand || intact >= end || cut) {
			break
		}
		inner, ok := s.headAt(start)
		_, certain := slices.BinarySearch(s.ends, start)
		switch {
		case !ok || inner <= order:
		case certain && inner > following && cut:
			return next, true
		case certain && (inner < following || inner == following && cut):
			return start, true
		case inner < following && (!mayLand || s.leadsTo(start, end)):
			next, cut, following = start, true, inner // unless it, or an earlier frame, is found further on
		}
	}
	switch {
	case cut:
		return next, true
	case mayLand || intact >= end:
		return end, false
	}
	return len(s.data), !s.gap
}

// leadsTo reports whether frames lie from start exactly to end. It looks at a few only, so that
// no input makes the search slow.
func (s *side) leadsTo(start, end int) bool {
	for range 64 {
		if _, ok := s.headAt(start); !ok || start >= end {
			break
		}
		start = s.endOf(start)
	}
	return start == end
}
