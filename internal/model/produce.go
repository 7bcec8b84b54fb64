package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
)

// The first versions in which a refusal names the leader (KIP-951).
const produceHintsSince, fetchHintsSince = 10, 16

func (b *Broker) produce(c *Call, req *kmsg.ProduceRequest) {
	if b.state == cutOff { // no follower would ever have the records
		b.cluster.clock.After(milliseconds(req.TimeoutMs), func() { c.Refuse(kmsg.CodeRequestTimedOut) })
		return
	}
	version := c.Header.APIVersion
	resp := server.ErrorResponse(req, version, kmsg.CodeNone).(*kmsg.ProduceResponse)
	var failure error
	for i, t := range req.TopicData {
		for j, data := range t.PartitionData {
			out := &resp.Responses[i].PartitionResponses[j]
			p, code := b.led(t.Name, t.TopicID, data.Index, noEpoch)
			if p != nil && (req.Acks < kmsg.AcksAll || req.Acks > kmsg.AcksLeader) {
				code = kmsg.CodeInvalidRequiredAcks
			}
			err := code.Err()
			if err == nil {
				err = p.produce(out, data.Records, version)
			}
			if code == kmsg.CodeNotLeaderOrFollower && version >= produceHintsSince {
				hintToProducer(c.Conn, resp, out, p)
			}
			out.ErrorCode, out.ErrorMessage = explain(err)
			failure = cmp.Or(failure, err)
		}
	}
	b.cluster.wakeFetches()
	switch {
	case req.Acks != kmsg.AcksNone:
		c.Answer(resp)
	case failure != nil:
		c.Conn.fail(fmt.Errorf("a Produce request with acks=0: %w", failure))
	default:
		c.Conn.send(nil)
	}
}

// produce appends a client's record set, unless it is a retry, and says where it is.
func (p *Partition) produce(out *kmsg.ProduceResponsePartitionProduceResponse, set []byte, version int16) (err error) {
	out.LogStartOffset = p.start
	s := &p.Topic.cluster.scanner
	if err := server.CheckProduce(s, set, version); err != nil {
		return err
	}
	h := *s.Batch()
	if h.Transactional {
		return fmt.Errorf("%w: this test cluster has no transaction coordinator", kmsg.CodeInvalidTxnState.Err())
	}
	numbers := sequenceOf(&h)
	if first := p.original(numbers); first != nil {
		out.BaseOffset = first.base
		out.LogAppendTimeMs = first.maxTimestamp // as Kafka does, even if that is the producer's time
		return nil
	}
	if err := p.checkSequence(numbers); err != nil {
		return err
	}
	out.BaseOffset, err = p.store(h, nil)
	return err
}

func hintToProducer(conn *Conn, resp *kmsg.ProduceResponse, out *kmsg.ProduceResponsePartitionProduceResponse, p *Partition) {
	out.CurrentLeader.LeaderID = p.leaderID()
	out.CurrentLeader.LeaderEpoch = p.Epoch
	leader := p.Leader
	isLeader := func(e kmsg.ProduceResponseNodeEndpoint) bool { return e.NodeID == leader.ID }
	if leader != nil && !slices.ContainsFunc(resp.NodeEndpoints, isLeader) {
		endpoint := kmsg.ProduceResponseNodeEndpoint{NodeID: leader.ID, Host: conn.hostOf(leader), Port: leader.Port, Rack: leader.rack()}
		resp.NodeEndpoints = append(resp.NodeEndpoints, endpoint)
	}
}
