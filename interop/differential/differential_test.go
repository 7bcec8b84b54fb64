package differential

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/interop/oracle"
	"github.com/kcodec/kcodec/wire"
)

const seeds = 100

// invalidBodies lists where franz-go can write a body that the version does not allow. Decode
// refuses it, and so must Java.
var invalidBodies = map[string]wire.Versions{
	// A tagged field that is set is written even at versions from before it was added.
	"BrokerHeartbeatRequest": "0-1",
	"FetchRequest":           "12-17",
	"FetchResponse":          "12-15",
	"FetchSnapshotRequest":   "0",
	"FetchSnapshotResponse":  "0",
	"ProduceResponse":        "9",
	"VoteResponse":           "0",
	// Nil records are written as null.
	"ShareFetchResponse": "1-2",
}

// misordered lists where franz-go has the fields in another order than Kafka, and so is no peer.
// It puts IsKRaftController after ControllerEpoch.
var misordered = map[string]wire.Versions{"StopReplicaRequest": "4"}

// eachShared runs test for every message and version that franz-go has too.
func eachShared(t *testing.T, test func(t *testing.T, m wire.Message, version int16)) {
	messages, versions := make(map[string]bool), 0
	msgtest.Each(t, msgtest.All(), func(t *testing.T, m wire.Message, version int16) {
		name := m.Schema().Name
		if misordered[name].Has(version) {
			return
		}
		if _, ok := newPeer(m, version); ok {
			messages[name] = true
			versions++
			test(t, m, version)
		} else if _, isAPI := m.(interface{ APIKey() wire.APIKey }); isAPI {
			t.Error("franz-go lacks this version")
		}
	})
	for name := range prefixedPeers {
		if !messages[name] {
			t.Errorf("we have no %s", name)
		}
	}
	t.Logf("%d versions of %d messages, %d values each", versions, len(messages), seeds)
}

func TestFranzKeepsOurBytes(t *testing.T) {
	eachShared(t, func(t *testing.T, m wire.Message, version int16) {
		for seed := range int64(seeds) {
			msgtest.Fill(m, version, seed)
			body, err := m.AppendTo(nil, version)
			if err != nil {
				t.Fatal(err)
			}
			p, _ := newPeer(m, version)
			if err := p.decode(body); err != nil {
				t.Fatalf("seed %d: franz-go refuses %x: %v", seed, body, err)
			}
			if again := p.encode(); !bytes.Equal(again, body) {
				t.Fatalf("seed %d: franz-go reads %x and writes %x", seed, body, again)
			}
		}
	})
}

func TestWeKeepFranzsBytes(t *testing.T) {
	java, err := oracle.Start(t.Context(), oracle.Newest)
	if err != nil {
		t.Fatal(err)
	}
	defer java.Close()

	total := 0
	eachShared(t, func(t *testing.T, m wire.Message, version int16) {
		expected, refusals := invalidBodies[m.Schema().Name].Has(version), 0
		for seed := range uint64(seeds) {
			p, _ := newPeer(m, version)
			p.fill(seed)
			body := p.encode()
			difference := keepsBytes(m, version, body)
			if difference == nil {
				continue
			}
			refusals++
			if refused, err := java.CheckBody(m, version, body); err != nil {
				t.Fatalf("seed %d: %v\nJava is not on our side: %v", seed, difference, err)
			} else if !refused || !expected {
				t.Fatalf("seed %d: %v\nJava reads it as we do, but the difference is not a listed one", seed, difference)
			}
		}
		if expected && (refusals == 0 || refusals == seeds) {
			t.Errorf("%d of %d bodies were refused, want some but not all", refusals, seeds)
		}
		total += refusals
	})
	t.Logf("%d bodies were refused, by Java too", total)
}

// keepsBytes returns an error unless body decodes, and encodes to the same bytes again.
func keepsBytes(m wire.Message, version int16, body []byte) error {
	if _, err := m.Decode(nil, body, version); err != nil {
		return fmt.Errorf("decoding %x: %w", body, err)
	}
	if again, err := m.AppendTo(nil, version); err != nil || !bytes.Equal(again, body) {
		return errors.Join(fmt.Errorf("we read %x and write %x", body, again), err)
	}
	return nil
}
