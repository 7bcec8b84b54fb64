package wire

// A Message is a generated struct that can be encoded and decoded at each version of its schema.
//
// Decode, Reset and Add write only into arrays that they allocated for the same message. What they
// gave you is valid until its next Decode or Reset. Decoded byte slices are views of src.
type Message interface {
	// Schema describes the message. The result is shared: do not change it.
	Schema() *Schema

	// Reset gives every field the schema's default. It keeps the arrays that Add has made since an
	// earlier Reset.
	Reset()

	// EncodedSize is the number of bytes that AppendTo appends, whenever AppendTo would succeed.
	EncodedSize(version int16) int

	// AppendTo appends the encoded message to dst. It allocates nothing when dst has room, and
	// does not change the message. On failure it returns dst as it came, and an [*Error].
	// It fails rather than copy bytes that it has itself overwritten, which can happen if the
	// message was decoded from the spare capacity of dst.
	AppendTo(dst []byte, version int16) ([]byte, error)

	// Decode sets the whole message from the start of src, and returns the bytes that follow it.
	// Fields that the version lacks get their defaults. With a nil d, strings are copied.
	// On failure it returns an [*Error]; the message then holds what was read, and defaults.
	Decode(d *Decoder, src []byte, version int16) (rest []byte, err error)
}

// A Request is a message that a client sends.
type Request interface {
	Message
	APIKey() APIKey

	// NewResponse returns an answer to the request, with its defaults.
	NewResponse() Response
}

// A Response is a message that a broker answers with.
type Response interface {
	Message
	APIKey() APIKey

	// NewRequest returns a request for this response, with its defaults.
	NewRequest() Request
}

// A Tag is a tagged field that the schema does not know. Decode keeps such fields, sorted by Key,
// and AppendTo writes them back, so that a proxy passes on what a newer Kafka has added.
type Tag struct {
	Key  uint32
	Data []byte
}

// Null holds a string, array or struct that may be null. The zero value is null.
// AppendTo refuses a Null that has a value in V but is not Valid, rather than lose the value.
type Null[T any] struct {
	V     T
	Valid bool
}

// Some returns a Null that holds v.
func Some[T any](v T) Null[T] { return Null[T]{V: v, Valid: true} }
