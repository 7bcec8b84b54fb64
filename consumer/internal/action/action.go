// Package action says what an error asks of a client. Package consumer publishes and explains it.
package action

import (
	"errors"

	"github.com/kcodec/kcodec/wire"
)

// An Action is what an error asks of a client.
type Action uint8

// The actions, as package consumer describes them.
const (
	None Action = iota
	Fail
	Retry
	FindCoordinator
	RefreshMetadata
	Rebootstrap
	ResetOffset
	ResetSession
	RefreshEpoch
	Rejoin
	RejoinLost
	RejoinAsNew
)

// ErrInterrupted is what a request ends with when its connection is closed. Whatever has caused that
// has been logged or reported already.
var ErrInterrupted = errors.New("the connection was closed")

// Of is [For] for the outcome of a request.
func Of(api wire.APIKey, err error) Action {
	if err == nil {
		return None
	}
	if code, ok := wire.CodeOf(err); ok {
		return For(api, code)
	}
	if errors.Is(err, ErrInterrupted) {
		return Retry
	}
	return Fail
}

// IsAboutMember reports whether the action concerns the member's place in its group.
func (a Action) IsAboutMember() bool {
	return a == RefreshEpoch || a == Rejoin || a == RejoinLost || a == RejoinAsNew
}
