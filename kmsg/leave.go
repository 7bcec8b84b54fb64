package kmsg

import "github.com/kcodec/kcodec/wire/impl"

// SetMember makes the request name one member, in the fields that the version has: LeaveGroup
// took one id up to v2, and takes a list from v3 on.
//
// A member with a GroupInstanceID cannot leave before v3: AppendTo refuses the request.
func (m *LeaveGroupRequest) SetMember(version int16, member LeaveGroupRequestMemberIdentity) {
	m.MemberID = ""
	impl.EmptyLeaves(&m.Members)
	if version < 3 && !member.GroupInstanceID.Valid {
		m.MemberID = member.MemberID
		return
	}
	*Add(&m.Members) = member
}

// Err returns nil if every member has left, and otherwise the first error code, as an error.
// From v3 on ErrorCode alone does not tell: a member's own failure is in Members.
func (m *LeaveGroupResponse) Err() error {
	code := m.ErrorCode
	for i := 0; code == CodeNone && i < len(m.Members); i++ {
		code = m.Members[i].ErrorCode
	}
	return code.Err()
}
