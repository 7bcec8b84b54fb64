package cluster

import (
	"errors"
	"fmt"

	"github.com/kcodec/kcodec/consumer/internal/pace"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// ErrOtherCluster means that a broker is not of the cluster that the client began with.
var ErrOtherCluster = errors.New("the broker belongs to another cluster")

const (
	clusterIDSince      = 2 // the first version of Metadata that has it
	noAutoCreationSince = 4 // before it, a broker creates any topic that a request names
)

// identity is the cluster that the client belongs to.
type identity struct {
	id           string    // the first that was seen; empty until then
	foreignSince pace.Time // of the first answer from another cluster since the last from this one; or 0
}

// Probe fills a request that costs a broker little. It implements [conn.Gate].
func (c *Cluster) Probe(req *kmsg.MetadataRequest, version int16) bool {
	if c.identity.id == "" || version < clusterIDSince {
		return false
	}
	req.Topics.Valid = true
	if version < noAutoCreationSince {
		return true
	}
	// Some servers take an empty list for all topics.
	req.AllowAutoTopicCreation = false
	if name := c.refresh.smallestTopic; name != "" {
		kmsg.AddSome(&req.Topics).Name = wire.Some(name)
	}
	return true
}

// Admit refuses an answer that names another cluster. One stray address is only logged; once the
// client's own cluster has not been heard for a timeout, it is reported. It implements [conn.Gate].
func (c *Cluster) Admit(resp *kmsg.MetadataResponse) error {
	own, got := c.identity.id, resp.ClusterID.V
	if own == "" || got == "" || got == own {
		return nil
	}
	err := fmt.Errorf("%w: its id is %q, not %q", ErrOtherCluster, got, own)
	if c.identity.foreignSince == 0 {
		c.identity.foreignSince = c.clock.Now()
	}
	if c.clock.Reached(c.identity.foreignSince.Add(c.cfg.Timeout)) {
		c.journal.Report(err)
	}
	c.RefreshSoon()
	return err
}

// confirm takes in an answer that has been admitted.
func (i *identity) confirm(resp *kmsg.MetadataResponse) {
	if i.id == "" {
		i.id = resp.ClusterID.V
	}
	i.foreignSince = 0
}
