package wire

// An ErrorCode is a broker's verdict on a request, or on a part of one.
type ErrorCode int16
