package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
)

// firstErrorCode is the lowest of Kafka's error codes, UNKNOWN_SERVER_ERROR.
const firstErrorCode = -1

type label struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
}

type apiKey struct {
	Key int `json:"key"`
	label
}

type errorCode struct {
	Code      int  `json:"code"`
	Retriable bool `json:"retriable"`
	label
}

func (k apiKey) entry() (int, label)    { return k.Key, k.label }
func (c errorCode) entry() (int, label) { return c.Code, c.label }

var (
	validName    = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*(_[A-Z0-9]+)*$`)
	validMeaning = regexp.MustCompile(`^[ -~]*[^.\s]$`)
)

// load reads a list whose numbers count up from first. The tables that are emitted are indexed
// by number, so they can have no gap.
func load[T interface{ entry() (int, label) }](path string, first int) ([]T, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	var list []T
	if err := dec.Decode(&list); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	seen := make(map[string]bool)
	for i, item := range list {
		switch number, l := item.entry(); {
		case number != first+i:
			return nil, fmt.Errorf("%s: %s: is number %d, where %d comes next", path, l.Name, number, first+i)
		case !validName.MatchString(l.Name):
			return nil, fmt.Errorf("%s: %q: is not a name in CamelCase or UPPER_CASE", path, l.Name)
		case seen[goName(l.Name)]:
			return nil, fmt.Errorf("%s: %s: has the Go name of an earlier entry", path, l.Name)
		case !validMeaning.MatchString(l.Meaning):
			return nil, fmt.Errorf("%s: %s: needs a meaning of one line, with no full stop", path, l.Name)
		default:
			seen[goName(l.Name)] = true
		}
	}
	return list, nil
}
