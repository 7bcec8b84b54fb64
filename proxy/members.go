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
	var err error
	eachMemberData(atAnyVersion(m).Message, func(data memberData) {
		if err == nil {
			err = data.rename(fn)
		}
	})
	if err != nil {
		return fmt.Errorf("a member's data in %s: %w", m.Schema().Name, err)
	}
	return nil
}

// consumerProtocol is the protocol type of the classic groups whose members' data kmsg can read.
const consumerProtocol = "consumer"

// A memberData points to a consumer's subscription or assignment in a message.
type memberData struct {
	bytes        *[]byte
	isAssignment bool
}

// eachMemberData takes an empty protocol type, as older versions have, for a consumer's.
func eachMemberData(m wire.Message, fn func(memberData)) {
	visit := func(protocolType string, data memberData) {
		if len(*data.bytes) > 0 && (protocolType == "" || protocolType == consumerProtocol) {
			fn(data)
		}
	}
	switch m := m.(type) {
	case *kmsg.JoinGroupRequest:
		for k := range m.Protocols {
			visit(m.ProtocolType, memberData{bytes: &m.Protocols[k].Metadata})
		}
	case *kmsg.JoinGroupResponse:
		for k := range m.Members {
			visit(m.ProtocolType.V, memberData{bytes: &m.Members[k].Metadata})
		}
	case *kmsg.SyncGroupRequest:
		for k := range m.Assignments {
			visit(m.ProtocolType.V, memberData{bytes: &m.Assignments[k].Assignment, isAssignment: true})
		}
	case *kmsg.SyncGroupResponse:
		visit(m.ProtocolType.V, memberData{bytes: &m.Assignment, isAssignment: true})
	case *kmsg.DescribeGroupsResponse:
		for _, group := range m.Groups {
			for k := range group.Members {
				visit(group.ProtocolType, memberData{bytes: &group.Members[k].MemberMetadata})
				visit(group.ProtocolType, memberData{bytes: &group.Members[k].MemberAssignment, isAssignment: true})
			}
		}
	}
}

// decode returns the subscription or the assignment, and where its assignor's user data is.
func (d memberData) decode() (inner wire.Message, userData *[]byte, version int16, err error) {
	if d.isAssignment {
		assignment := new(kmsg.ConsumerProtocolAssignment)
		inner, userData = assignment, &assignment.UserData
	} else {
		subscription := new(kmsg.ConsumerProtocolSubscription)
		inner, userData = subscription, &subscription.UserData
	}
	version, err = kcodec.DecodePrefixed(nil, *d.bytes, inner)
	return inner, userData, version, err
}

func (d memberData) rename(fn func(Kind, *string)) error {
	inner, _, version, err := d.decode()
	if err != nil {
		return err
	}
	changed := false
	Names(inner, version, func(kind Kind, name *string) {
		before := *name
		fn(kind, name)
		changed = changed || *name != before
	})
	if changed {
		*d.bytes, err = kcodec.AppendPrefixed(nil, inner, version)
	}
	return err
}
