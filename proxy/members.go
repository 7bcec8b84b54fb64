package proxy

import (
	"fmt"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// MemberNames calls fn for each topic in the subscriptions and assignments of a classic group, which
// JoinGroup, SyncGroup and DescribeGroups carry as bytes. If you rename topics, call it beside [Names]:
// the broker reads these too, to expire offsets and to move a group to KIP-848.
//
// It does nothing to other messages, or if m has a protocol type other than "consumer". Bytes in which
// fn changes a name are encoded again, at the newest version that kmsg has if theirs is newer. An
// assignor's user data is not read. Do not pass m on after an error.
func MemberNames(m wire.Message, fn func(kind Kind, name *string)) error {
	v, s := find(m)
	if s == nil {
		return nil
	}
	r := memberRenamer{fn: fn}
	switch m := v.Addr().Interface().(type) {
	case *kmsg.JoinGroupRequest:
		for k := range m.Protocols {
			r.rename(m.ProtocolType, &m.Protocols[k].Metadata, &r.subscription)
		}
	case *kmsg.JoinGroupResponse:
		for k := range m.Members {
			r.rename(m.ProtocolType.V, &m.Members[k].Metadata, &r.subscription)
		}
	case *kmsg.SyncGroupRequest:
		for k := range m.Assignments {
			r.rename(m.ProtocolType.V, &m.Assignments[k].Assignment, &r.assignment)
		}
	case *kmsg.SyncGroupResponse:
		r.rename(m.ProtocolType.V, &m.Assignment, &r.assignment)
	case *kmsg.DescribeGroupsResponse:
		for _, group := range m.Groups {
			for k := range group.Members {
				r.rename(group.ProtocolType, &group.Members[k].MemberMetadata, &r.subscription)
				r.rename(group.ProtocolType, &group.Members[k].MemberAssignment, &r.assignment)
			}
		}
	}
	if r.err != nil {
		return fmt.Errorf("a member's data in %s: %w", m.Schema().Name, r.err)
	}
	return nil
}

type memberRenamer struct {
	fn           func(Kind, *string)
	subscription kmsg.ConsumerProtocolSubscription
	assignment   kmsg.ConsumerProtocolAssignment
	err          error
}

// rename takes an empty protocol type, as older versions have, for a consumer's.
func (r *memberRenamer) rename(protocolType string, data *[]byte, inner wire.Message) {
	if len(*data) == 0 || r.err != nil || protocolType != "" && protocolType != "consumer" {
		return
	}
	var version int16
	if version, r.err = kcodec.DecodePrefixed(nil, *data, inner); r.err != nil {
		return
	}
	changed := false
	Names(inner, version, func(kind Kind, name *string) {
		before := *name
		r.fn(kind, name)
		changed = changed || *name != before
	})
	if changed {
		*data, r.err = kcodec.AppendPrefixed(nil, inner, version)
	}
}
