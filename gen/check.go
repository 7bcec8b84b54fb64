package main

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The second stage: specs become the model. This file has the rules for a message as a whole.

// A checker works on one message.
type checker struct {
	found   *problems
	message *message
	listed  span // the valid versions, an unstable one included

	common   map[string]*structSpec
	declared map[string]place      // every struct's name
	built    map[string]*structure // common structs; nil while one is being built
	extents  map[*structure]extent
}

// check returns the files to generate. They are of no use if it has found problems.
func check(specs []*messageSpec, found *problems) []*unit {
	var messages []*message
	for _, spec := range specs {
		messages = append(messages, checkMessage(spec, found))
	}
	slices.SortStableFunc(messages, func(a, b *message) int { return cmp.Compare(a.name, b.name) })
	pairUp(messages, found)
	for _, m := range messages {
		if m.unstable || m.role == roleResponse && m.partner != nil && m.partner.unstable {
			m.versions.end--
		}
	}
	messages = slices.DeleteFunc(messages, func(m *message) bool { return m.versions.empty() })
	for _, m := range messages {
		if m.partner != nil && m.partner.versions.empty() {
			m.partner = nil
		}
		resolve(m)
	}
	units := groupIntoFiles(messages)
	checkNames(units, found)
	return units
}

var roles = map[string]role{
	"request": roleRequest, "response": roleResponse, "header": roleData, "data": roleData,
	"metadata": roleData, "coordinator-key": roleData, "coordinator-value": roleData,
}

func checkMessage(spec *messageSpec, found *problems) *message {
	m := &message{at: spec.at, apiKey: -1, recordType: -1}
	c := &checker{
		found: found, message: m,
		common: map[string]*structSpec{}, declared: map[string]place{}, built: map[string]*structure{}, extents: map[*structure]extent{},
	}
	m.name = c.name(spec.at, "name", spec.name)
	if c.required(spec.at, "type", spec.kind) {
		var ok bool
		if m.role, ok = roles[spec.kind.text]; !ok {
			found.add(spec.at.onLine(spec.kind.line), "the type %.40q is none of %s", spec.kind.text, strings.Join(slices.Sorted(maps.Keys(roles)), ", "))
		}
	}
	if m.role != roleData && c.required(spec.at, "apiKey", spec.apiKey) {
		m.apiKey = c.number(spec.at, "apiKey", spec.apiKey, math.MaxInt16)
	}
	// Schemas generate whatever they give as the key of a message that is no request or response.
	isRecord := spec.kind.text == "metadata" || strings.HasPrefix(spec.kind.text, "coordinator-")
	if n, err := strconv.ParseUint(spec.apiKey.text, 10, 15); err == nil && isRecord {
		m.recordType = int(n)
	}
	m.straightLine = c.boolean(spec.at, "straightLine", spec.straightLine)
	m.unstable = c.boolean(spec.at, "latestVersionUnstable", spec.lastUnstable)

	before := len(*found)
	c.required(spec.at, "validVersions", spec.validVersions)
	m.versions = c.span(spec.at, "validVersions", spec.validVersions, span{})
	if m.versions.end == openEnd {
		found.add(spec.at.onLine(spec.validVersions.line), `"validVersions" must name the last version, as in "0-3"`)
	}
	c.listed = m.versions
	if len(*found) > before || m.versions.empty() {
		c.listed = allVersions // so that the fields are not blamed too
	}

	before = len(*found)
	if !m.versions.empty() {
		c.required(spec.at, "flexibleVersions", spec.flexibleVersions)
	}
	m.flexible = c.openSpan(spec.at, "flexibleVersions", spec.flexibleVersions)
	if len(*found) > before {
		m.flexible = allVersions
	}

	m.root = &structure{at: spec.at, about: spec.about.text, message: m}
	m.root.goName = cmp.Or(c.pinnedName(spec.at, "goName", spec.goName), goName(m.name))
	c.structs(spec)
	return m
}

// pairUp joins each request to the response with its API key.
func pairUp(messages []*message, found *problems) {
	type half struct {
		role role
		key  int
	}
	seen := map[half]*message{}
	for _, m := range messages {
		if m.apiKey < 0 {
			continue
		}
		if other := seen[half{m.role, m.apiKey}]; other != nil {
			found.add(m.at, "API key %d is also that of %s (%s)", m.apiKey, other.name, other.at)
			continue
		}
		seen[half{m.role, m.apiKey}] = m
		request, response := seen[half{roleRequest, m.apiKey}], seen[half{roleResponse, m.apiKey}]
		if request == nil || response == nil {
			continue
		}
		request.partner, response.partner = response, request
		if request.versions != response.versions && !request.versions.empty() && !response.versions.empty() {
			found.add(response.at, "the valid versions are %s, but those of %s are %s", response.versions, request.name, request.versions)
		}
	}
}

func groupIntoFiles(messages []*message) []*unit {
	var units []*unit
	for _, m := range messages {
		name := m.root.goName
		switch {
		case m.role == roleResponse && m.partner != nil:
		case m.partner != nil:
			units = append(units, &unit{fileName(cmp.Or(strings.TrimSuffix(name, "Request"), name)), []*message{m, m.partner}})
		default:
			units = append(units, &unit{fileName(name), []*message{m}})
		}
	}
	return units
}

func (c *checker) required(at place, key string, v value) bool {
	if !v.given() {
		c.found.add(at, "%q is missing", key)
	}
	return v.given()
}

// name returns a usable name even if v is none, so that checking can go on.
func (c *checker) name(at place, key string, v value) string {
	if c.required(at, key, v) {
		if v.kind == jsonString && isName(v.text) {
			return v.text
		}
		c.found.add(at.onLine(v.line), "%q must be a letter, then up to 199 letters and digits, not %.40q", key, v.text)
	}
	return "Unnamed" + strconv.Itoa(len(*c.found))
}

// pinnedName returns "" if v is not given.
func (c *checker) pinnedName(at place, key string, v value) string {
	if !v.given() {
		return ""
	}
	name := c.name(at, key, v)
	if !isUpper(name[0]) {
		c.found.add(at.onLine(v.line), "%q must begin with a capital, so that it is exported", key)
	}
	return name
}

// number returns -1 if v is not a whole number from 0 to limit.
func (c *checker) number(at place, key string, v value, limit int) int {
	n, err := strconv.Atoi(v.text)
	if err != nil || n < 0 || n > limit {
		c.found.add(at.onLine(v.line), "%q must be a whole number from 0 to %d, not %.40q", key, limit, v.text)
		return -1
	}
	return n
}

func (c *checker) boolean(at place, key string, v value) bool {
	isTrue := strings.EqualFold(v.text, "true")
	if v.given() && !isTrue && !strings.EqualFold(v.text, "false") {
		c.found.add(at.onLine(v.line), "%q must be true or false, not %.40q", key, v.text)
	}
	return isTrue
}

// span returns fallback if v is not given, or is no range of versions.
func (c *checker) span(at place, key string, v value, fallback span) span {
	if !v.given() {
		return fallback
	}
	s, ok := parseSpan(v.text)
	if !ok {
		c.found.add(at.onLine(v.line), `%q has the bad version range %.40q; write "3", "0-4", "5+" or "none", with versions up to 32767`, key, v.text)
		return fallback
	}
	return s
}

// openSpan is span for what cannot be taken back in a later version.
func (c *checker) openSpan(at place, key string, v value) span {
	s := c.span(at, key, v, span{})
	if !s.empty() && s.end != openEnd {
		c.found.add(at.onLine(v.line), `%q must be "none" or have no end, as in "%d+"`, key, s.lo)
		s.end = openEnd
	}
	return s
}
