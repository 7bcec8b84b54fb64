package brokers

import (
	"context"
	"flag"
	"sync"
	"testing"
	"time"

	"github.com/kcodec/kcodec/client"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	m.Run()
	stopShared()
}

// A kafka is a running broker, as the tests see it.
type kafka struct {
	*Broker
	brokers  grouptest.Brokers
	compiled sync.Map // from the name of a Java program to the func that compiles it once
}

var (
	stopShared  = func() {}
	startShared = sync.OnceValues(func() (*kafka, error) {
		k, err := launch(Newest)
		if err == nil {
			stopShared = k.Stop
		}
		return k, err
	})
)

// shared returns the broker of the newest release that all tests share. It starts on first use.
// A test keeps to topics and groups of its own, as grouptest.NewFixture gives them.
func shared(t *testing.T) *kafka { return start(t, Newest) }

// start returns a broker that runs until the test ends. That of the newest release is the shared
// one, unless the test needs settings of its own.
func start(t *testing.T, release Release, settings ...string) (k *kafka) {
	t.Helper()
	var err error
	if release == Newest && len(settings) == 0 {
		k, err = startShared()
	} else if k, err = launch(release, settings...); err == nil {
		t.Cleanup(k.Stop)
	}
	grouptest.Check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(k.Logs())
		}
	})
	return k
}

func launch(release Release, settings ...string) (*kafka, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute) // Maven may have all to download
	defer cancel()
	b, err := Start(ctx, release, settings...)
	if err != nil {
		return nil, err
	}
	k := &kafka{Broker: b, brokers: grouptest.Brokers{Addrs: []string{b.Addr}}}
	if !release.AtLeast("0.10") {
		k.brokers.Versions = client.Kafka09()
	}
	if !release.AtLeast("0.11") {
		k.brokers.Produce = k.produceLegacy
	}
	return k, nil
}
