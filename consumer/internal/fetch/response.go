package fetch

import (
	"errors"
	"fmt"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/action"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/consumer/internal/session"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// A harvest is what one response has brought.
type harvest struct {
	answered int  // partitions
	bytes    int  // of the records that were kept
	isUnfair bool // a partition had records, and got none of them
}

// answered takes the outcome of the lane's request.
func (l *lane) answered(err error) {
	f, s := l.fetcher, l.fetcher.supply
	defer l.resp.Reset() // it has views of the frame
	l.release()
	if err == nil && l.resp.ErrorCode != kmsg.CodeNone {
		l.session.Refused(l.resp.ErrorCode)
		err = l.resp.ErrorCode.Err()
	}
	if err != nil {
		l.fail(err)
		return
	}
	var h harvest
	for i := range l.resp.Responses {
		t := &l.resp.Responses[i]
		h.answered += len(t.Partitions)
		for j := range t.Partitions {
			// The broker says it again if it is dropped here.
			e := l.session.Find(session.Topic{Name: t.Topic, ID: t.TopicID}, t.Partitions[j].PartitionIndex)
			if e != nil && l.stillHolds(e.Note) {
				l.digest(e.Note.feed, &t.Partitions[j], &h)
			}
		}
	}
	isWhole := l.session.Accepted(l.resp.SessionID, h.answered)
	if h.isUnfair { // in a session the order is the broker's, which takes them for served
		f.main.session.Restart()
	}
	if l == &f.main {
		f.took(h, isWhole)
	} else {
		f.tookExpress(h)
	}
	s.Sync()
}

// tookExpress has the express lane go on for as long as the main lane is away, and no faster than a
// broker that waits would let it.
func (f *fetcher) tookExpress(h harvest) {
	if h.bytes == 0 {
		f.express.link.PauseUntil(f.express.sentAt.Add(f.express.wait))
	}
	for _, sl := range f.rushed {
		sl.hurry()
	}
}

// stillHolds reports whether the answer to what was asked is still wanted.
func (l *lane) stillHolds(a asked) bool {
	fd := a.feed
	isHere := fd.slot != nil && fd.slot.fetcher == l.fetcher
	if !isHere || !fd.cursor.IsReadable() || len(fd.chunks) >= chunksAhead || a != fd.toAsk() {
		return false
	}
	return l.version >= conn.FetchByIDSince || !fd.cursor.Topic().MayBeNew()
}

// fail deals with a request that has failed as a whole.
func (l *lane) fail(err error) {
	f, s := l.fetcher, l.fetcher.supply
	if errors.Is(err, action.ErrInterrupted) {
		return
	}
	a := action.Of(kmsg.KeyFetch, err)
	if errors.Is(err, kmsg.CodeUnknownServerError.Err()) { // Java retries it only on a partition
		a = action.Fail
	}
	if a != action.ResetSession {
		s.cluster.RefreshSoon()
	}
	f.failure = fmt.Errorf("fetching from %s: %w", l.link.Addr(), err)
	s.journal.Trouble(a, f.failure)
	f.failures.Fail(s.clock)
	l.link.PauseUntil(f.failures.Until())
}

// freeFruitless is how many early and empty responses in a row are normal, as when a session opens.
const freeFruitless = 3

// took notes what the main lane has brought. A broker that neither waits nor gives records is asked no
// more often than one that waits.
func (f *fetcher) took(h harvest, isWhole bool) {
	l, now := &f.main, f.supply.clock.Now()
	if f.first != nil { // that is a turn even with no records, so that each gets to be first
		f.supply.noteTurn(f.first)
	}
	f.failure = nil
	f.isHungry = h.bytes >= int(l.req.MaxBytes)/2
	if isWhole {
		f.answeredAt = now
	} else {
		f.failure = fmt.Errorf("fetching from %s: the answer leaves partitions out", l.link.Addr())
	}
	if f.isHungry || h.isUnfair {
		f.harvests++
		f.fruitfulAt = now
	}
	if h.bytes > 0 || now >= l.sentAt.Add(l.wait/2) {
		f.fruitless = 0
		return
	}
	f.fruitless++
	if extra := f.fruitless - freeFruitless; extra > 0 {
		l.link.PauseUntil(l.sentAt.Add(min(l.wait, 10*time.Millisecond<<min(extra, 10))))
	}
}

// digest acts on one partition's part of a response.
func (l *lane) digest(fd *feed, data *kmsg.FetchResponsePartitionData, h *harvest) {
	s, c := l.fetcher.supply, fd.cursor
	code := data.ErrorCode
	diverging := position.Place{Offset: data.DivergingEpoch.EndOffset, Epoch: data.DivergingEpoch.Epoch}
	hasDiverged := diverging.Offset >= 0 && len(data.Records) == 0
	isLeader := l.fetcher.node == fd.leader.Node
	if code == kmsg.CodeNone {
		s.cluster.LeaderServed(c.Topic(), l.version >= conn.FetchByIDSince)
	}
	fd.ableAt = s.lastAble(fd)
	fd.slot.doubtedAt = s.clock.Now()
	switch preferred := data.PreferredReadReplica; {
	case !isLeader && (code != kmsg.CodeNone || hasDiverged): // only the leader's word counts
		s.positions.Rest(c, nil)
		s.leaveFollower(fd)
	case code == kmsg.CodeOffsetOutOfRange:
		s.positions.OutOfRange(c, l.checksEpoch(fd.leader) && c.Fetched().Epoch != position.NoEpoch)
	case code != kmsg.CodeNone:
		s.positions.Failed(c, kmsg.KeyFetch, code.Err())
	case hasDiverged:
		s.positions.Diverged(c, diverging)
	case isLeader && preferred >= 0 && preferred != l.fetcher.node && len(data.Records) == 0:
		s.follow(fd, preferred)
	default:
		l.take(fd, data, h)
	}
}

// follow sends a partition to the follower that its leader has named.
func (s *Supply) follow(fd *feed, replica int32) {
	if s.cluster.Addr(replica) == "" {
		s.positions.Rest(fd.cursor, fmt.Errorf("the leader names broker %d to read from, which is not known", replica))
		s.leaveFollower(fd)
		return
	}
	fd.replica = replica
	s.route(fd)
}

// take keeps a partition's new records.
func (l *lane) take(fd *feed, data *kmsg.FetchResponsePartitionData, h *harvest) {
	s, c := l.fetcher.supply, fd.cursor
	end := data.HighWatermark
	if s.cfg.IsolationLevel == kmsg.IsolationReadCommitted && data.LastStableOffset >= 0 {
		end = data.LastStableOffset
	}
	s.positions.Answered(c, end)
	if len(data.Records) == 0 {
		if end <= c.Fetched().Offset {
			l.fetcher.noteCaughtUp(fd)
		}
		return
	}
	l.fetcher.lastNews = s.clock.Now()
	o := &s.outline
	o.read(data.Records, limits{from: c.Fetched().Offset, maxEpoch: fd.leader.Epoch, watermark: data.HighWatermark, maxRecords: s.cfg.MaxRecords})
	switch {
	case o.isCutOff:
		l.askForMore(fd, h)
	case len(o.runs) == 0:
		s.positions.Failed(c, kmsg.KeyFetch, errNothingNew)
	case h.bytes > 0 && !s.memory.hasRoomFor(o.size()): // the broker has sent more than it was asked for
		l.fetcher.ignoresMaxBytes = l.fetcher.ignoresMaxBytes || h.bytes+o.size() > int(l.req.MaxBytes)
		h.isUnfair = true
	default:
		h.bytes += o.size()
		l.store(fd, data, end)
	}
}

func (f *fetcher) noteCaughtUp(fd *feed) {
	fd.ableAt = f.supply.clock.Now()
	fd.slot.doubtedAt = 0
	fd.slot.harvests = f.harvests
	if f.isRationed { // it makes way for those that were left out
		f.supply.noteTurn(fd)
	}
}

var errNothingNew = fmt.Errorf("%w: the answer has records, and none that follow the position", kmsg.CodeOffsetNotAvailable.Err())

// askForMore deals with a first batch that is cut off. Before Fetch v3 that happens to any that is larger
// than the partition's limit, and from then on only behind other partitions.
func (l *lane) askForMore(fd *feed, h *harvest) {
	s := l.fetcher.supply
	switch {
	case h.bytes > 0:
		h.isUnfair = true
	case fd.maxBytes < MaxResponseBytes:
		fd.maxBytes = min(2*fd.maxBytes, MaxResponseBytes)
		l.fetcher.fruitless = 0
		s.route(fd)
	default:
		s.positions.Failed(fd.cursor, kmsg.KeyFetch, fmt.Errorf("%w: the batch at offset %d has more than %d bytes",
			wire.ErrTooLarge, fd.cursor.Fetched().Offset, fd.maxBytes))
	}
}

// longRoundTrip is where waiting for the network starts to cost more than large buffers do.
const longRoundTrip = 3 * time.Millisecond

// store copies the outlined records into a chunk. The partition's log can be read up to end.
func (l *lane) store(fd *feed, data *kmsg.FetchResponsePartitionData, end int64) {
	s, o := l.fetcher.supply, &l.fetcher.supply.outline
	ch := s.memory.take(o.size())
	ch.feed = fd
	ch.data = append(ch.data, data.Records[:o.size()]...)
	ch.runs = append(ch.runs, o.runs...)
	ch.isSuspect = o.isSuspect
	if s.cfg.IsolationLevel == kmsg.IsolationReadCommitted {
		s.markers.fill(ch, data.AbortedTransactions.V)
	}
	for _, r := range ch.runs {
		s.positions.Received(fd.cursor, r.base, r.next)
	}

	hasBacklog := end > fd.cursor.Fetched().Offset
	wasAwaited := len(fd.chunks) == 0 && l.link.RoundTrip() >= longRoundTrip
	switch {
	case !hasBacklog || fd.maxBytes > s.cfg.MaxGrownBytes:
		fd.maxBytes = s.cfg.MaxBytes
	case wasAwaited && o.size() >= int(fd.maxBytes)/2:
		fd.maxBytes = int32(min(2*int64(fd.maxBytes), int64(s.cfg.MaxGrownBytes)))
	}
	s.noteTurn(fd)
	fd.slot.harvests = l.fetcher.harvests
	fd.chunks = append(fd.chunks, ch)
	s.update(fd)
}
