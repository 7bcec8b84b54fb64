// Package kjson converts messages to and from the JSON form of Kafka's own converters and request
// log. It serves any generated message, those of your own schemas too.
//
// An object has the fields of one version, in the schema's order, each under its schema name with
// the first letter in lower case. Integers are exact, UUIDs are 22 characters of URL-safe base64,
// and bytes and records are standard base64. A tagged field that has its default is left out.
// The form has no place for unknown tags, nor for strings that are not UTF-8.
//
// Kafka's converters read records from base64, but never write them: they write "" for any record
// set, and the request log writes its size under another key. So a message that Kafka wrote as JSON
// comes out of [Unmarshal] with empty record sets, and one from the request log is refused.
//
// Nothing is masked: the JSON of a SASL message holds its secrets.
//
// Unlike the binary codec, the package allocates. It is for logs, tests and tools.
package kjson
