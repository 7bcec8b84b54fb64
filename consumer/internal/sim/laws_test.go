package sim

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kcodec/kcodec/consumer"
	"github.com/kcodec/kcodec/internal/model"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// An observer holds one Core to its laws, by what the brokers and the application see of it. The law of
// commits, which is about the whole group, is in the books.
type observer struct {
	signOfLife time.Time // when the last request arrived that the coordinator took as one
	heardAt    time.Time // when the member was last in its group, or was told that it is not, or could not be told

	windowEnd     time.Time // of the present count of efforts
	efforts       int       // requests, log lines and events, less what progress has paid for
	dials         int
	allDials      int
	listedAllAt   time.Time // when Metadata last asked for all topics
	listings      int       // how often it has since a periodic refresh or a subscription allowed it
	damage        []*consumer.DamageError
	requestsByKey map[wire.APIKey]int
}

const (
	inspectionInterval = time.Second

	effortWindow = 10 * time.Second
	maxEfforts   = 900 // in a window; a loop with no pause makes thousands
	maxDials     = 120
	progressPays = 25 // efforts
)

func (a *app) beginObserving() {
	a.cfg.RequestTimeout = cmp.Or(a.cfg.RequestTimeout, 30*time.Second)
	a.cfg.SessionTimeout = cmp.Or(a.cfg.SessionTimeout, 30*time.Second)
	a.cfg.MetadataInterval = cmp.Or(a.cfg.MetadataInterval, time.Minute)
	a.cfg.MaxBufferedBytes = cmp.Or(a.cfg.MaxBufferedBytes, 128<<20)
	a.heardAt = a.now()
	a.requestsByKey = map[wire.APIKey]int{}
	a.after(inspectionInterval, a.inspect)
}

func (a *app) isMember() bool { return len(a.cfg.Topics) > 0 || a.cfg.Pattern != "" }

// inspect checks what no single event shows.
func (a *app) inspect() {
	if a.gone {
		return
	}
	a.checkRest()
	a.pump()
	a.checkSilence()
	a.checkResources()
	a.after(inspectionInterval, a.inspect)
}

// checkEvent sees each event before the application does.
func (a *app) checkEvent(e consumer.Event) {
	if e.Err != nil && strings.ContainsFunc(e.Err.Error(), func(r rune) bool { return !strconv.IsPrint(r) }) {
		a.violate("the error %q is not safe to print", e.Err)
	}
	needsCause := e.Kind == consumer.EventLost || e.Kind == consumer.EventStalled || e.Kind == consumer.EventError
	if needsCause && e.Err == nil {
		a.violate("%s has an Event%v with no cause", a.name, e.Kind)
	}
	if e.Kind != consumer.EventStalled && !slices.IsSortedFunc(e.Partitions, consumer.Partition.Compare) {
		a.violate("%s has an Event%v with the partitions %v", a.name, e.Kind, e.Partitions)
	}
	a.noteEffort()
	switch e.Kind {
	case consumer.EventRecords:
		a.checkLease()
		a.checkLoan(a.tenures[e.Records.Partition])
		a.noteProgress()
	case consumer.EventDrained:
		for _, p := range e.Partitions {
			if t := a.tenures[p]; !t.isLeaving || t.hasRecordsOut && a.core.Advance(t.records, 0) {
				a.violate("%v is drained, though it was not revoked or has records out", p)
			}
		}
	case consumer.EventTruncated:
		a.checkMove(e)
	case consumer.EventStalled:
		a.noteStall(e)
	case consumer.EventLost:
		a.heardAt = a.now()
	case consumer.EventError:
		hasDamagedLength := a.hasDamaged && errors.Is(e.Err, wire.ErrTooLarge)
		if !a.mayErr && !hasDamagedLength && !isForAPerson(e.Err) {
			a.violate("%s gets an error that needs no person: %v", a.name, e.Err)
		}
	}
}

// isForAPerson reports whether a storm can cause an error that is rightly reported.
func isForAPerson(err error) bool {
	hasTwoProcesses := errors.Is(err, kmsg.CodeFencedInstanceID.Err()) || errors.Is(err, kmsg.CodeUnreleasedInstanceID.Err())
	return hasTwoProcesses || errors.Is(err, consumer.ErrOtherCluster) || errors.Is(err, consumer.ErrNeedsSASL)
}

func (a *app) checkLoan(t *tenure) {
	if t.isPaused || t.isLeaving || !t.ended.IsZero() {
		a.violate("%v gives records, though it is paused or revoked", t.Partition)
	}
	t.noteService(a.now())
}

// The law of the lease.

// noteAnswer sees what a broker has answered, before any lie is told about it.
func (a *app) noteAnswer(call *model.Call) {
	isAlive, isIn := false, false
	switch resp := call.Response.(type) {
	case *kmsg.HeartbeatResponse:
		isAlive = resp.ErrorCode == kmsg.CodeNone || resp.ErrorCode == kmsg.CodeRebalanceInProgress
		isIn = isAlive
	case *kmsg.JoinGroupResponse:
		isAlive = resp.ErrorCode == kmsg.CodeNone
	case *kmsg.SyncGroupResponse:
		isAlive = resp.ErrorCode == kmsg.CodeNone
		isIn = isAlive
	case *kmsg.ConsumerGroupHeartbeatResponse:
		isAlive = resp.ErrorCode == kmsg.CodeNone && resp.MemberEpoch > 0
		isIn = isAlive
	}
	if at := connOf(call).requestedAt; isAlive && at.After(a.signOfLife) {
		a.signOfLife = at
	}
	if isIn {
		a.heardAt = a.now()
	}
}

func (a *app) checkLease() {
	if silence := a.now().Sub(a.signOfLife); a.isMember() && silence > a.cfg.SessionTimeout {
		a.violate("%s delivers records %v after its last sign of life", a.name, silence)
	}
}

// The law of evidence. The books find any record that a lie has skipped or repeated.

// checkMove allows a position to be moved only in a log that has changed under it.
func (a *app) checkMove(e consumer.Event) {
	p := e.Partitions[0]
	log := a.log(p)
	hasChanged := log == nil || a.truncated[log] || log.Start() > 0 || a.firstIDs[p.Topic] != log.Topic.ID
	if !hasChanged && !a.mayErr {
		a.violate("%v has moved from offset %d to %d, though its log has only grown", p, e.From, e.To)
	}
}

// knowsCluster reports whether the consumer has acted on metadata.
func (a *app) knowsCluster() bool {
	return a.requestsByKey[kmsg.KeyFindCoordinator]+a.requestsByKey[kmsg.KeyListOffsets] > 0
}

// meetStranger sees the requests that reach another cluster. Only those that tell it from the own may.
func (w *world) meetStranger(call *model.Call) (taken bool) {
	switch key := call.Header.APIKey; key {
	case kmsg.KeyAPIVersions, kmsg.KeyMetadata:
		return false
	case kmsg.KeySASLHandshake, kmsg.KeySASLAuthenticate:
		return w.guard(call)
	default:
		w.violate("%s sends %v to another cluster", connOf(call).app.name, key)
		return true
	}
}

// The law against silence.

func (a *app) noteStall(e consumer.Event) {
	if len(e.Partitions) == 0 {
		a.heardAt = a.now()
	}
	for _, p := range e.Partitions {
		a.tenures[p].noteService(a.now())
	}
}

// notePoll ends the time for which the application could not be told anything.
func (a *app) notePoll() {
	if a.isClosing() {
		a.heardAt = a.now()
	}
}

func (a *app) noteReturn() {
	a.heardAt = a.now()
	for _, t := range a.tenures {
		t.noteService(a.now())
	}
}

// checkSilence fails if records have waited for long with no word. The report is repeated at intervals of
// a timeout, and a wait that has just ended may be followed by another.
func (a *app) checkSilence() {
	if a.busy || a.isClosing() {
		return
	}
	limit := 2*min(a.cfg.RequestTimeout, time.Hour) + 2*time.Second
	if a.isMember() && a.now().Sub(a.heardAt) > limit+a.cfg.SessionTimeout {
		a.violate("%s has been out of its group since %v, with no word", a.name, a.heardAt.Sub(dawn))
	}
	// A broker that is cut off says that there are no records, until another is asked for metadata.
	if a.hasCutOff {
		limit += 4 * a.cfg.MetadataInterval
	}
	for _, p := range a.core.Assignment() {
		t := a.tenures[p]
		if !a.isWaitingToRead(t) {
			t.owedSince = a.now()
		} else if a.now().Sub(t.owedSince) > limit {
			a.violate("%v has had records for %s since %v, with no word", p, a.name, t.owedSince.Sub(dawn))
		}
	}
}

// isWaitingToRead reports whether a partition has records that the application would take.
func (a *app) isWaitingToRead(t *tenure) bool {
	if t.isPaused || t.isLeaving || t.hasRecordsOut {
		return false
	}
	for e := range a.ledger.Owed {
		if e.Topic == t.Topic && e.Partition == t.Index {
			return true
		}
	}
	return false
}

// The law against spinning.

func (a *app) noteEffort() {
	if a.now().After(a.windowEnd) {
		a.windowEnd = a.now().Add(effortWindow)
		a.efforts = 0
		a.dials = 0
	}
	a.efforts++
	if a.efforts > maxEfforts {
		a.violate("%s has made %d requests, log lines and events with no progress", a.name, a.efforts)
	}
}

func (a *app) noteDial() {
	a.noteEffort()
	a.dials++
	a.allDials++
	if a.dials > maxDials {
		a.violate("%s has dialled %d times within %v", a.name, a.dials, effortWindow)
	}
}

// noteProgress is for records, and for calls of the application's that cause work.
func (a *app) noteProgress() { a.efforts -= progressPays }

// The law of turns.

// maxResent is how often a broker may send the same records, as when its answer is overtaken by an election.
const maxResent = 6

// checkTurns sees a Fetch response that is on its way as the broker has made it.
func (a *app) checkTurns(call *model.Call, resp *kmsg.FetchResponse) {
	if a.busy || !hasRecords(resp) {
		return
	}
	served := map[consumer.Partition]bool{}
	for _, topic := range resp.Responses {
		for _, data := range topic.Partitions {
			p := consumer.Partition{Topic: a.topicName(topic.Topic, topic.TopicID), Index: data.PartitionIndex}
			served[p] = len(data.Records) > 0
			t := a.tenures[p]
			if t == nil || !served[p] {
				continue
			}
			t.sentBy = call.Conn.Broker
			if !t.hasRecordsOut && !t.isPaused {
				t.timesSent++
				if t.timesSent > maxResent {
					a.violate("%v has been sent to %s %d times, and never delivered", p, a.name, t.timesSent)
				}
			}
		}
	}
	if isForSome := call.Request.(*kmsg.FetchRequest).SessionEpoch == kmsg.SessionEpochFinal; isForSome {
		return
	}
	assignment := a.core.Assignment()
	for i, p := range assignment {
		t, log := a.tenures[p], a.log(p)
		isHere := log != nil && log.Leader == call.Conn.Broker && a.cfg.RackID == ""
		isMisled := t.sentBy != nil && !t.sentBy.IsHealthy() // a former leader that is cut off still answers
		if !isHere || isMisled || served[p] || t.timesSent > 0 {
			continue
		}
		t.passedOver++
		if t.passedOver <= 3 {
			continue
		}
		if stats := a.core.Stats().Partitions[i]; stats.Lag <= 0 || stats.Waiting != nil || !a.isWaitingToRead(t) {
			t.passedOver = 0
		} else if t.passedOver > 2*len(assignment)+10 {
			a.violate("%v has been passed over in %d responses to %s", p, t.passedOver, a.name)
		}
	}
}

// The law of cost.

type toldKey struct {
	topic string
	id    wire.UUID
	index int32
}

type toldValue struct {
	offset                          int64
	leaderEpoch, lastEpoch, maxSize int32
}

// noteRequest sees each request that reaches the cluster.
func (a *app) noteRequest(call *model.Call) {
	a.requestsByKey[call.Header.APIKey]++
	switch req := call.Request.(type) {
	case *kmsg.FetchRequest:
		a.checkNews(connOf(call), req)
	case *kmsg.MetadataRequest:
		if !req.Topics.Valid && call.Header.APIVersion >= 4 {
			a.checkListing()
		}
	}
}

// checkNews allows a Fetch in a session to list only the partitions that have changed.
func (a *app) checkNews(c *conn, req *kmsg.FetchRequest) {
	if req.SessionEpoch <= 0 {
		c.told = map[toldKey]toldValue{}
	}
	for _, t := range req.ForgottenTopicsData {
		for _, index := range t.Partitions {
			delete(c.told, toldKey{t.Topic, t.TopicID, index})
		}
	}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			key, value := toldKey{t.Topic, t.TopicID, p.Partition}, toldValue{p.FetchOffset, p.CurrentLeaderEpoch, p.LastFetchedEpoch, p.PartitionMaxBytes}
			if before, ok := c.told[key]; ok && before == value {
				a.violate("%s tells its session of partition %d again, with no news", a.name, p.Partition)
			}
			if c.told != nil {
				c.told[key] = value
			}
		}
	}
}

// checkListing allows a consumer with a pattern to ask for all topics about once in an interval. Unless
// the brokers are sound, it may have to repeat that.
func (a *app) checkListing() {
	if a.now().Sub(a.listedAllAt) > a.cfg.MetadataInterval/2 {
		a.listedAllAt = a.now()
		a.listings = 0
	}
	a.listings++
	if a.listings > 20 || a.cfg.Pattern == "" {
		a.violate("%s has asked for all topics %d times in a row", a.name, a.listings)
	}
}

// checkResources limits connections and memory.
func (a *app) checkResources() {
	const forLookups, forCoordinator, forEachBroker = 3, 3, 3
	brokers := min(len(a.cluster.Brokers()), len(a.cluster.Healthy())+3) // some have just left
	if len(a.conns) > forLookups+forCoordinator+forEachBroker*brokers {
		a.violate("%s has %d connections", a.name, len(a.conns))
	}
	if a.asksQuestions {
		a.askQuestions()
	}
	if a.cfg.MaxBufferedBytes >= 128<<20 {
		return
	}
	if held := a.core.Stats().BufferedBytes; held > a.cfg.MaxBufferedBytes+2*brokers*a.largestBatch {
		a.violate("%s holds %d bytes, and its limit is %d", a.name, held, a.cfg.MaxBufferedBytes)
	}
}
