package proxy_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

var reuseSteps = flag.Int("reuse.steps", 12, "exchanges of each API in TestUsedSessionDoesWhatANewOneDoes")

// fewNames are treated in all the ways that allowing and byTopic know, with and without the prefix "acme.".
var fewNames = []string{
	"orders", "secret", "readonly", "dropped", "failing", "masked",
	"acme.orders", "acme.secret", "acme.dropped", "acme.failing", "acme.masked",
}

// fewTopics gives an id to each of fewNames.
func fewTopics() *kmsg.MetadataResponse {
	resp := existing(fewNames...)
	for k := range resp.Topics {
		resp.Topics[k].TopicID = wire.UUID{byte(k + 1)}
	}
	return resp
}

func recordsWith(value string) []byte {
	var b record.Builder
	b.Reset(record.NewBatch())
	b.Add(1, nil, []byte(value))
	return must(b.AppendTo(nil))
}

// plausible fills a message at random, but with fewNames, their ids, and records that can be read.
func plausible[M wire.Message](r *rand.Rand, m M, version int16) M {
	if r.IntN(2) == 0 {
		m = distinct(m, version)
	} else {
		msgtest.Fill(m, version, r.Int64())
	}
	proxy.Names(m, version, func(_ proxy.Kind, name *string) { *name = fewNames[r.IntN(len(fewNames))] })
	proxy.TopicIDs(m, version, func(id *wire.UUID) { *id = wire.UUID{byte(1 + r.IntN(len(fewNames)))} })
	topics := new(proxy.Topics)
	topics.Learn(fewTopics())
	_ = proxy.RecordSets(m, topics, func(_ string, _ int32, set *[]byte) error { // an empty name stops it
		*set = recordsWith(fmt.Sprint(r.Int()))
		return nil
	})
	switch m := wire.Message(m).(type) {
	case *kmsg.ShareFetchRequest: // a share session is meant to be remembered
		m.ShareSessionEpoch = 0
	case *kmsg.ProduceRequest:
		m.Acks = kmsg.AcksAll
	}
	return m
}

// transcribe runs one exchange, and returns all frames that the Session gives out.
func (r *rig) transcribe(req wire.Request, resp wire.Response, version int16) (frames []string) {
	r.feed(r.session.FromClient, must(kcodec.AppendRequest(nil, &header.Request{APIVersion: version, CorrelationID: 7}, req)))
	for c := r.poll(); c != nil; c = r.poll() {
		if c.CorrelationID != 7 {
			c.answer(kmsg.NewMetadataResponse())
			continue
		}
		frames = append(frames, fmt.Sprintf("%x", must(c.req.AppendTo(nil, version))))
		c.answer(resp)
	}
	return append(frames, fmt.Sprintf("%x", r.next(r.atClient)))
}

// A Session decodes into the same messages again and again, after it has taken entries out of them and put others in.
func TestUsedSessionDoesWhatANewOneDoes(t *testing.T) {
	for _, rename := range []proxy.Renamer{nil, proxy.Prefix("acme.")} {
		policy := proxy.Policy{Allow: allowing, Rename: rename, EditProduced: byTopic, EditFetched: byTopic}
		for _, api := range kmsg.APIs() {
			if api.Key == kmsg.KeySASLHandshake {
				continue
			}
			random := rand.New(rand.NewPCG(1, uint64(api.Key)))
			topics := new(proxy.Topics)
			start := func() *rig { return newRig(t, proxy.Config{Topics: topics, Policy: policy}) }
			used := start()
			for step := range *reuseSteps {
				version := api.MinVersion + int16(random.IntN(int(api.MaxVersion-api.MinVersion)+1))
				req, resp := plausible(random, kmsg.NewRequest(api.Key), version), plausible(random, kmsg.NewResponse(api.Key), version)
				topics.Learn(fewTopics()) // a random response may have given the ids other names
				got := used.transcribe(req, resp, version)
				topics.Learn(fewTopics())
				want := start().transcribe(req, resp, version)
				if !slices.Equal(got, want) {
					t.Errorf("%v v%d, step %d, under %v:\ngot  %.400s\nwant %.400s", api.Key, version, step, rename, got, want)
					break
				}
				if used.err != nil {
					used = start()
				}
			}
		}
	}
}
