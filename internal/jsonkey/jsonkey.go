// Package jsonkey has the rule by which Kafka's JSON form names a field.
package jsonkey

import "strings"

// Of returns the key for a field's name in the schema: the name, with its first letter in lower case.
func Of(name string) string {
	first := min(len(name), 1)
	return strings.ToLower(name[:first]) + name[first:]
}
