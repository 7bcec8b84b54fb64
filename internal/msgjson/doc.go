// Package msgjson converts messages to and from Kafka's JSON form. It is the one JSON writer and the
// one JSON reader of package kjson and of the command, which adds to that form through hooks.
//
// [Writer] and [Reader] handle tokens, and whole messages. For a message, both follow a plan: the
// fields of one version with their keys, which is worked out once.
package msgjson
