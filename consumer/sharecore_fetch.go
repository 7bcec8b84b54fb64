package consumer

import (
	"fmt"
	"math"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
)

const (
	// shareFirstWait is the most that a session's first fetch waits, as only its answer tells how long locks last.
	shareFirstWait = 500 * time.Millisecond
	// shareLeastWait is the least that a fetch waits while acknowledgements are expected.
	shareLeastWait = 5 * time.Millisecond
	// shareRenewSince is the first version of the share APIs with renewals and a strict limit on records.
	shareRenewSince = 2
)

// shareFetching is the part of a broker's state that is about fetching.
type shareFetching struct {
	// sources has the partitions that are routed to the broker, each with the offset after the highest acquired.
	sources  map[PartitionID]int64
	unproven []PartitionID // wanted since the last fetch was sent, or in one that failed
	proving  int           // how many of them the fetch in flight asks for

	isQueued   bool      // for a turn
	hasTurn    bool      // until a fetch has been sent
	isInFlight bool      // a fetch is
	tryingFrom pace.Time // when an answer could have come, had all gone well; 0 after one, and with no turn

	// A broker that gives nothing new, and does not wait for it, is not asked again at once.
	barren     pace.Backoff
	notBefore  pace.Time
	acquiredAt pace.Time // the last time that any records were

	call     conn.Call
	request  kmsg.ShareFetchRequest
	response kmsg.ShareFetchResponse
}

func (b *shareBroker) initFetching() {
	k := &b.fetching
	k.sources = map[PartitionID]int64{}
	k.call = conn.Call{Request: &k.request, Response: &k.response, Timeout: b.fleet.cfg.RequestTimeout, Fill: b.fillFetch, Done: b.fetched}
}

func (b *shareBroker) attach(id PartitionID) {
	b.fetching.sources[id] = 0
	b.want(id, true)
}

// detach stops fetching a partition. Its records can still be acknowledged.
func (b *shareBroker) detach(id PartitionID) {
	delete(b.fetching.sources, id)
	b.want(id, false)
}

func (b *shareBroker) want(id PartitionID, isWanted bool) {
	b.session.partitions.want(id, isWanted)
	if isWanted {
		b.fetching.unproven = append(b.fetching.unproven, id)
	}
	b.wake()
}

// queueForTurn asks for a turn if the broker could use one, and otherwise gives up the one that it has.
func (b *shareBroker) queueForTurn() {
	k := &b.fetching
	switch {
	case k.isInFlight:
	case !b.couldFetch():
		k.hasTurn = false
		k.tryingFrom = 0
	case !k.hasTurn && !k.isQueued:
		k.isQueued = true
		b.fleet.noteWaiting(b)
	}
}

// takeTurn reports whether the broker has a use for it.
func (b *shareBroker) takeTurn() bool {
	k := &b.fetching
	k.isQueued = false
	if b.isRetired || !b.couldFetch() {
		return false
	}
	k.hasTurn = true
	if k.tryingFrom == 0 {
		k.tryingFrom = b.clock.After(b.fetchWait())
	}
	b.wake()
	return true
}

func (b *shareBroker) sendFetch() {
	k := &b.fetching
	k.hasTurn = false
	k.isInFlight = true
	k.call.Wait = b.fetchWait()
	b.link.Send(k.call)
}

func (b *shareBroker) fillFetch(version int16) {
	k, s, cfg := &b.fetching, &b.session, &b.fleet.cfg
	s.MaxWaitMs = max(pace.Millis(k.call.Wait), 1)
	s.MaxBytes = int32(min(b.room(), maxShareFetchBytes))
	s.MinBytes = min(cfg.FetchMinBytes, s.MaxBytes)
	s.MaxRecords = b.fleet.maxRecords()
	s.AcquireMode = kmsg.ShareAcquireBatchOptimized
	if version >= shareRenewSince && !b.fleet.takesWholeBatches() {
		s.AcquireMode = kmsg.ShareAcquireRecordLimit
	}
	s.beginRequest()
	s.fillFetch(&k.request)
	k.proving = len(k.unproven)
	b.opener = b.link.Conn()
	b.noteAcknowledgementsSent()
}

func (b *shareBroker) fetched(err error) {
	k := &b.fetching
	resp := &k.response
	k.isInFlight = false
	b.fleet.noteFetched()
	if !b.succeeded(kmsg.KeyShareFetch, err, resp.ErrorCode, resp.ErrorMessage) {
		return
	}
	k.tryingFrom = 0
	b.noteLockDuration(resp.AcquisitionLockTimeoutMs)
	var hasRecords, hasNew bool
	for _, topic := range resp.Responses {
		for i := range topic.Partitions {
			answer := &topic.Partitions[i]
			id := PartitionID{topic.TopicID, answer.PartitionIndex}
			b.noteAcknowledged(id, shareError(answer.AcknowledgeErrorCode, answer.AcknowledgeErrorMessage))
			if b.admit(id, answer) {
				hasRecords = true
				hasNew = b.acquire(id, answer) || hasNew
			}
			answer.Records = nil // a view of the frame
		}
	}
	b.paceFetches(hasRecords, hasNew)
	b.noteAllAcknowledged()
	// A session's answer leaves out the partitions that have no news. For those that have failed, these
	// verdicts come second, and are ignored.
	for _, id := range k.unproven[:k.proving] {
		b.fleet.noteVerdict(shareVerdict{id: id, broker: b})
	}
	k.unproven = k.unproven[:copy(k.unproven, k.unproven[k.proving:])]
	b.queueForTurn() // before the next step, so that acknowledgements can go with a fetch
}

// admit reports whether an answer has acquired records. One that cannot be right has none.
func (b *shareBroker) admit(id PartitionID, answer *kmsg.ShareFetchResponsePartition) bool {
	if !b.session.partitions.isInSession(id) {
		if len(answer.AcquiredRecords) > 0 {
			b.journal.Warn("ignoring records that were not asked for", fmt.Errorf("%v from %s", id, b.addr))
		}
		return false
	}
	err := shareError(answer.ErrorCode, answer.ErrorMessage)
	if action.Of(kmsg.KeyShareFetch, err) == action.RefreshMetadata {
		b.losePartition(id, err)
	}
	if err == nil {
		err = checkAcquired(answer)
	}
	if err != nil {
		b.fleet.noteVerdict(shareVerdict{id: id, broker: b, err: err})
	}
	return err == nil && len(answer.AcquiredRecords) > 0
}

func checkAcquired(answer *kmsg.ShareFetchResponsePartition) error {
	unsound := kmsg.CodeUnknownServerError.Err()
	if len(answer.AcquiredRecords) > 0 && len(answer.Records) == 0 { // to call them gaps would lose them
		return fmt.Errorf("%w: the answer acquires offsets, and has no batch", unsound)
	}
	previous := int64(-1)
	for i := range answer.AcquiredRecords {
		r := &answer.AcquiredRecords[i]
		if r.FirstOffset <= previous || r.LastOffset < r.FirstOffset || r.LastOffset == math.MaxInt64 {
			return fmt.Errorf("%w: the answer acquires the offsets %d to %d, after %d", unsound, r.FirstOffset, r.LastOffset, previous)
		}
		previous = r.LastOffset
	}
	return nil
}

// acquire takes the records of an answer, and reports whether they reach further than any before.
func (b *shareBroker) acquire(id PartitionID, answer *kmsg.ShareFetchResponsePartition) (isNew bool) {
	b.fetching.acquiredAt = b.clock.Now()
	topic := b.cluster.TopicByID(id.TopicID)
	if topic == nil || b.fleet.hasClosed() {
		b.releaseUnread(id, answer.AcquiredRecords)
		return false
	}
	b.hold(b.fleet.desk.offer(id, Partition{Topic: topic.Name(), Index: id.Index}, answer))
	end := answer.AcquiredRecords[len(answer.AcquiredRecords)-1].LastOffset + 1
	previous, isRouted := b.fetching.sources[id] // if not, it has gone to another member meanwhile
	isNew = isRouted && end > previous
	if isNew {
		b.fetching.sources[id] = end
	}
	return isNew
}

func (b *shareBroker) paceFetches(hasRecords, hasNew bool) {
	k := &b.fetching
	waitedOut := b.sentAt.Add(k.call.Wait)
	switch {
	case hasNew:
		b.noteProgress()
	case hasRecords:
		k.barren.Fail(b.clock)
		k.notBefore = k.barren.Until()
	case !b.clock.Reached(waitedOut):
		k.barren.Fail(b.clock)
		k.notBefore = min(k.barren.Until(), waitedOut)
	}
}

func (b *shareBroker) noteProgress() {
	b.fetching.barren.Reset()
	b.fetching.notBefore = 0
}

// The questions below change nothing.

// room returns how many bytes the broker may send.
func (b *shareBroker) room() int { return b.fleet.allowance() - b.locking.bytes }

func (b *shareBroker) couldFetch() bool {
	hasRoom := b.room() >= max(b.fleet.allowance()/8, 1)
	return b.fleet.mayFetch() && b.session.partitions.wantsAny() && hasRoom
}

func (b *shareBroker) isFetchDue() bool {
	return b.fetching.hasTurn && b.clock.Reached(b.fetching.notBefore)
}

// fetchWait returns how long the next fetch may wait for records. Locks count from when it is sent, and
// renewals and acknowledgements wait for its answer.
func (b *shareBroker) fetchWait() time.Duration {
	wait := min(b.fleet.cfg.FetchMaxWait, b.locking.duration/4)
	if !b.session.isOpen() {
		return min(wait, shareFirstWait)
	}
	if len(b.locking.loans) == 0 {
		return wait
	}
	// A partition has only so many locks, so the records that this fetch waits for may themselves be waiting
	// for those acknowledgements. Let them wait no longer than their records have taken so far.
	taken := b.clock.Now().Sub(b.fetching.acquiredAt)
	return min(wait, b.locking.slack(), max(taken, shareLeastWait))
}

// waitingSince returns since when the broker has failed to answer a fetch, or Never.
func (b *shareBroker) waitingSince() pace.Time {
	k := &b.fetching
	if k.tryingFrom == 0 || !k.hasTurn && !k.isInFlight {
		return pace.Never
	}
	return k.tryingFrom
}
