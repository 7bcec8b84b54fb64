package wire

// An APIKey says which request a frame holds.
type APIKey int16
