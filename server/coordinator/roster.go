package coordinator

import (
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// An identity is what members of both protocols have. The ids change only outside a roster.
type identity struct {
	id         string
	instanceID wire.Null[string] // valid for a static member
	clientID   string
	clientHost string
	place      int // in the roster's list
}

func (i *identity) self() *identity { return i }

func (i *identity) size() int {
	return memberBytes + len(i.id) + len(i.instanceID.V) + len(i.clientID) + len(i.clientHost)
}

// A roster holds the members of a group.
type roster[M interface{ self() *identity }] struct {
	list       []M // its order follows from the order of adding and removing alone
	byID       map[string]M
	byInstance map[string]M // the static members
}

func (r *roster[M]) add(m M) {
	if r.byID == nil {
		r.byID = map[string]M{}
		r.byInstance = map[string]M{}
	}
	who := m.self()
	who.place = len(r.list)
	r.list = append(r.list, m)
	r.byID[who.id] = m
	if who.instanceID.Valid {
		r.byInstance[who.instanceID.V] = m
	}
}

// remove moves the last member of the list into the place of m.
func (r *roster[M]) remove(m M) {
	who := m.self()
	last := len(r.list) - 1
	r.list[who.place] = r.list[last]
	r.list[who.place].self().place = who.place
	clear(r.list[last:])
	r.list = r.list[:last]
	delete(r.byID, who.id)
	if who.instanceID.Valid {
		delete(r.byInstance, who.instanceID.V)
	}
	if last == 0 {
		*r = roster[M]{} // a map never shrinks
	}
}

// find returns the member that a request speaks for. If the request gives an instance id, the
// member id must be the one that now holds it.
func (r *roster[M]) find(id string, instanceID wire.Null[string]) (M, wire.ErrorCode) {
	var m, nobody M
	var found bool
	if instanceID.Valid {
		m, found = r.byInstance[instanceID.V]
	} else {
		m, found = r.byID[id]
	}
	switch {
	case !found:
		return nobody, kmsg.CodeUnknownMemberID
	case m.self().id != id:
		return nobody, kmsg.CodeFencedInstanceID
	}
	return m, kmsg.CodeNone
}

// findLeaving is find for LeaveGroup, in which a tool may give the instance id alone.
func (r *roster[M]) findLeaving(id string, instanceID wire.Null[string]) (M, wire.ErrorCode) {
	if m, found := r.byInstance[instanceID.V]; found && instanceID.Valid && id == "" {
		return m, kmsg.CodeNone
	}
	return r.find(id, instanceID)
}

// cloneNull copies a string of a request, which may point into the request's bytes.
func cloneNull(s wire.Null[string]) wire.Null[string] {
	s.V = strings.Clone(s.V)
	return s
}

// keep returns a string equal to s that may be kept. It copies s only if it differs from old.
func keep(old, s string) string {
	if old == s {
		return old
	}
	return strings.Clone(s)
}
