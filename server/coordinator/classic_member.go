package coordinator

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

type classicMember struct {
	classicProfile
	join     *waitingCall // only in classicJoining
	sync     *waitingCall // only in classicSyncing
	isNew    bool         // it has not been in a generation yet
	owesSync bool
	session  timer // runs, unless it went off while a call was waiting
	charged  int
}

// A classicProfile is the part of a member that survives a move. Its slices are never written to,
// so a checkpoint shares them.
type classicProfile struct {
	identity
	classicTerms
	assignment []byte
}

// classicTerms are what a member sets with each JoinGroup.
type classicTerms struct {
	sessionTimeout   time.Duration
	rebalanceTimeout time.Duration
	protocols        []protocol // best first, and no name twice
}

type protocol struct {
	name     string
	metadata []byte
}

// A waitingCall is a request that is answered later.
type waitingCall struct {
	reply   func(wire.Response)
	version int16
}

// termsOf copies the terms out of a request.
func termsOf(req *kmsg.JoinGroupRequest, version int16) classicTerms {
	terms := classicTerms{
		sessionTimeout:   milliseconds(req.SessionTimeoutMs),
		rebalanceTimeout: milliseconds(req.RebalanceTimeoutMs),
		protocols:        make([]protocol, 0, len(req.Protocols)),
	}
	if version == 0 {
		terms.rebalanceTimeout = terms.sessionTimeout
	}
	seen := map[string]bool{}
	for _, p := range req.Protocols {
		if !seen[p.Name] {
			seen[p.Name] = true
			terms.protocols = append(terms.protocols, protocol{strings.Clone(p.Name), bytes.Clone(p.Metadata)})
		}
	}
	return terms
}

func (t *classicTerms) size() int {
	size := 0
	for _, p := range t.protocols {
		size += entryBytes + len(p.name) + len(p.metadata)
	}
	return size
}

func (p *classicProfile) size() int {
	return p.identity.size() + p.classicTerms.size() + len(p.assignment)
}

func (t *classicTerms) hasSameProtocols(other classicTerms) bool {
	return slices.EqualFunc(t.protocols, other.protocols, func(a, b protocol) bool {
		return a.name == b.name && bytes.Equal(a.metadata, b.metadata)
	})
}

// metadata returns nil if the protocol is not offered.
func (t *classicTerms) metadata(protocolName string) []byte {
	for _, p := range t.protocols {
		if p.name == protocolName {
			return p.metadata
		}
	}
	return nil
}
