package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
)

// sendRenewal renews all locks at once, so that they are due together the next time.
func (b *shareBroker) sendRenewal() {
	k := &b.locking
	k.renewals = k.renewals[:0]
	for _, l := range k.loans {
		l.locks.isRenewing = true
		for _, r := range l.locks.held {
			k.renewals = append(k.renewals, shareLock{id: l.id, shareRange: r})
		}
	}
	slices.SortFunc(k.renewals, func(x, y shareLock) int { return cmp.Or(x.id.Compare(y.id), cmp.Compare(x.first, y.first)) })
	k.isRenewing = true
	k.renewAt = b.clock.After(k.duration / 3)
	b.session.fillRenewal(&k.request, k.renewals)
	b.link.Send(k.call)
}

func (b *shareBroker) sendAcknowledgements(isLast bool) {
	k := &b.locking
	fill := b.session.FillAcknowledge
	if isLast {
		fill = b.session.FillClose
	}
	hasRequest := fill(&k.request)
	k.isRenewing = false
	b.noteAcknowledgementsSent()
	if hasRequest {
		b.link.Send(k.call)
		return
	}
	clear(k.sent) // they were retracted, as their records have come again
}

func (b *shareBroker) noteAcknowledgementsSent() {
	k := &b.locking
	k.sent, k.unsent = k.unsent, k.sent
	k.acknowledgeAt = pace.Never
}

func (b *shareBroker) acknowledged(err error) {
	k := &b.locking
	resp := &k.response
	if !b.succeeded(kmsg.KeyShareAcknowledge, err, resp.ErrorCode, resp.ErrorMessage) {
		return
	}
	b.noteLockDuration(resp.AcquisitionLockTimeoutMs)
	for _, topic := range resp.Responses {
		for i := range topic.Partitions {
			answer := &topic.Partitions[i]
			id := PartitionID{topic.TopicID, answer.PartitionIndex}
			err := shareError(answer.ErrorCode, answer.ErrorMessage)
			if k.isRenewing {
				b.noteRenewed(id, err)
			} else {
				b.noteAcknowledged(id, err)
			}
		}
	}
	b.noteAllAcknowledged()
	if !b.session.isOpen() {
		b.opener = 0
	}
}

// noteRenewed takes a partition's answer to a renewal. A refusal may only mean that the group forbids them,
// so the locks keep the time that they had.
func (b *shareBroker) noteRenewed(id PartitionID, err error) {
	k := &b.locking
	b.checkLeadership(id, err)
	start, end := k.span(id)
	wasRefused := k.isRefused
	k.isRefused = errors.Is(err, kmsg.CodeInvalidRecordState.Err())
	if err == nil {
		b.fleet.noteRenewal()
	} else if start < end {
		if !wasRefused || !k.isRefused {
			b.journal.Warn("renewing locks failed", aboutPartition(k.loans[start].name, err))
		}
		k.renewAt = min(k.renewAt, b.clock.After(k.duration/6))
	}
	for _, l := range k.loans[start:end] {
		if err == nil && l.locks.isRenewing {
			l.locks.lockedAt = b.sentAt
		}
		l.locks.isRenewing = false
	}
}

// noteAcknowledged takes a partition's answer to acknowledgements.
func (b *shareBroker) noteAcknowledged(id PartitionID, err error) {
	k := &b.locking
	if err == nil {
		return
	}
	b.checkLeadership(id, err)
	if name, isAtStake := k.sent[id]; isAtStake {
		delete(k.sent, id)
		k.refusal.partitions = append(k.refusal.partitions, name)
		k.refusal.cause = cmp.Or(k.refusal.cause, err)
	}
}

// noteAllAcknowledged ends a response. The acknowledgements that it has not refused have been stored.
func (b *shareBroker) noteAllAcknowledged() {
	k := &b.locking
	if len(k.sent) > 0 {
		b.noteProgress()
		clear(k.sent)
	}
	if k.refusal.cause != nil {
		b.fleet.noteLoss(k.refusal.partitions, fmt.Errorf("%s has refused acknowledgements: %w", b.addr, k.refusal.cause))
		k.refusal = shareLoss{}
	}
}

// checkLeadership gives up a partition's locks if err means that the broker no longer leads it.
func (b *shareBroker) checkLeadership(id PartitionID, err error) {
	if action.Of(kmsg.KeyShareAcknowledge, err) == action.RefreshMetadata {
		b.cluster.RefreshSoon()
		b.losePartition(id, err)
	}
}
