package brokers

import (
	"crypto/rand"
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/examples/proxy/gateway"
)

// tenantView is what testdata/Tenant.java must see, whatever else is in the cluster.
const tenantView = `classic read: [cards:committed=***, cards:idempotent=***, orders:committed=TENANT, orders:idempotent=TENANT]
consumer read: [cards:committed=***, cards:idempotent=***, orders:committed=TENANT, orders:idempotent=TENANT]
share read: [cards:aborted=***, cards:committed=***, cards:idempotent=***, orders:committed=TENANT, orders:idempotent=TENANT]
share acknowledged: true
brokers: [ADDRESS]
topics: [cards, orders, scratch]
topic by id: [cards]
groups: [classic, consumer, copier, share]
classic member TENANT.app: [cards-0, orders-0]
consumer member TENANT.app: [cards-0, orders-0]
share member: [cards-0, orders-0]
share offsets: [cards-0, orders-0]
copier offsets: [orders-0@1]
transactions: [writer]
described transactions: [writer]
broker configs: ClusterAuthorizationException
ACLs: UnsupportedVersionException
log directories: UnsupportedVersionException
quorum: UnsupportedVersionException`

// TestProxy runs two tenants with the same names, one after the other, through the example proxy.
func TestProxy(t *testing.T) {
	t.Parallel()
	k := shared(t)
	suffix := strings.ToLower(rand.Text()[:6]) // the broker outlives a test that is run again
	for _, tenant := range []string{"acme-" + suffix, "zenith-" + suffix} {
		var log strings.Builder
		g, err := gateway.Start(gateway.Config{Broker: k.Addr, Tenant: tenant, Mask: []string{"cards"}, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		grouptest.Check(t, err)
		t.Cleanup(func() {
			g.Close()
			if t.Failed() {
				t.Logf("the proxy of %s logged:\n%s", tenant, &log)
			}
		})
		seen := strings.Join(k.runJava(t, "Tenant", g.Addr(), tenant), "\n")
		if strings.Contains(seen, k.Addr+"]") {
			t.Errorf("%s has seen the broker's address, %s", tenant, k.Addr)
		}
		seen = regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(seen, "ADDRESS")
		if want := strings.ReplaceAll(tenantView, "TENANT", tenant); seen != want {
			t.Errorf("%s has seen:\n%s\nwant:\n%s", tenant, seen, want)
		}
	}
}
