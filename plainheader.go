package kcodec

import (
	"encoding/binary"
	"math"

	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/wire"
)

// Kafka defines no tagged field for a header, so nearly every header is plain: a few fields of a fixed
// size, a client id, and in flexible versions a zero. These functions read and write such a header in
// place, which halves the time of a Heartbeat frame. Package header takes all others, and every error.

const (
	correlationIDLen   = 4
	requestHeaderStart = 2 + 2 + correlationIDLen + 2 // the key, the version, the id and the client id's length
)

// isPlainRequest reports whether h is plain at the header's version, and writing to dst leaves it unchanged.
func isPlainRequest(dst []byte, h *header.Request, headerVersion int16) bool {
	id := h.ClientID
	validID := len(id.V) <= math.MaxInt16 && (id.Valid || id.V == "")
	return headerVersion >= 1 && len(h.UnknownTags) == 0 && validID && !mem.OverlapText(dst[:cap(dst)], id.V)
}

// plainRequestLen is the length of a plain header. Version 2 has one byte more than version 1.
func plainRequestLen(h *header.Request, headerVersion int16) int {
	return requestHeaderStart + len(h.ClientID.V) + int(headerVersion) - 1
}

// putPlainRequest fills room, which has plainRequestLen bytes.
func putPlainRequest(room []byte, h *header.Request, key wire.APIKey) {
	idLen := len(h.ClientID.V)
	if !h.ClientID.Valid {
		idLen = -1
	}
	room[len(room)-1] = 0 // no tags; version 1 has other bytes here
	binary.BigEndian.PutUint64(room, uint64(uint16(key))<<48|uint64(uint16(h.APIVersion))<<32|uint64(uint32(h.CorrelationID)))
	binary.BigEndian.PutUint16(room[8:], uint16(idLen))
	copy(room[requestHeaderStart:], h.ClientID.V)
}

// plainRequestBody returns the body of frame, if that is one whole frame with a plain header.
func plainRequestBody(frame []byte, headerVersion int16) (body []byte, ok bool) {
	const idStart = sizeLen + requestHeaderStart
	if headerVersion < 1 || len(frame) < idStart || frameSize(frame) != len(frame)-sizeLen {
		return nil, false
	}
	idLen := int(int16(binary.BigEndian.Uint16(frame[idStart-2:])))
	end := idStart + max(idLen, 0) + int(headerVersion) - 1
	if end > len(frame) || headerVersion == 2 && frame[end-1] != 0 {
		return nil, false
	}
	return frame[end:], true
}

// plainResponseLen is the length of a plain header. Version 1 has one byte more than version 0.
func plainResponseLen(headerVersion int16) int { return correlationIDLen + int(headerVersion) }

// endPlainResponse is endFrame for a plain header, which it fills in too. The body begins at bodyStart.
func endPlainResponse(frame []byte, bodyStart int, h *header.Response) bool {
	size := len(frame) - sizeLen
	frame[bodyStart-1] = 0 // no tags; version 0 has other bytes here
	binary.BigEndian.PutUint64(frame, uint64(size)<<32|uint64(uint32(h.CorrelationID)))
	return size <= math.MaxInt32
}

// isPlainResponse reports whether frame is one whole frame with a plain header.
func isPlainResponse(frame []byte, headerVersion int16) bool {
	end := sizeLen + plainResponseLen(headerVersion)
	return len(frame) >= end && frameSize(frame) == len(frame)-sizeLen && (headerVersion == 0 || frame[end-1] == 0)
}

// correlationIDOf reads that of a response frame which is long enough.
func correlationIDOf(frame []byte) int32 { return int32(binary.BigEndian.Uint32(frame[sizeLen:])) }
