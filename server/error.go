package server

import (
	"github.com/kcodec/kcodec/internal/refusal"
	"github.com/kcodec/kcodec/wire"
)

// ErrorResponse returns the response that refuses req, as Kafka's getErrorResponse builds it. The
// code is at the top if the version has one there, and otherwise on each entry of the request: each
// partition, topic, group or resource. A few APIs have it in both places. Error messages are null,
// so clients show their own text for the code.
//
// The response always encodes at version. It shares no slice with req.
//
// A request with no entries, at a version with no top-level code, leaves the code no place: such is
// a Metadata request for all topics before v13. And a Produce request with Acks 0 must get no
// response at all; a broker refuses it by closing the connection.
func ErrorResponse(req wire.Request, version int16, code wire.ErrorCode) wire.Response {
	return refusal.Whole(req, version, code)
}
