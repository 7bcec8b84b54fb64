package kafkatest

import (
	"cmp"

	"github.com/kcodec/kcodec/server/coordinator"
)

// An Option is a setting for [NewCluster].
type Option func(*settings)

type settings struct {
	release    string
	autoCreate int
	groups     coordinator.Config
	logf       func(format string, args ...any)
}

func defaultSettings() settings {
	return settings{groups: coordinator.Config{InitialRebalanceDelay: coordinator.None}}
}

// WithRelease limits the brokers to the versions of a Kafka release from "0.11" on, such as "3.9".
func WithRelease(release string) Option { return func(s *settings) { s.release = release } }

// WithAutoCreate lets a Metadata request create a missing topic, with so many partitions.
func WithAutoCreate(partitions int) Option { return func(s *settings) { s.autoCreate = partitions } }

// WithGroups sets the timeouts and limits of groups. A zero field has Kafka's default, except that a new
// group does not wait for more members. The cluster sets Seed and Store itself.
func WithGroups(cfg coordinator.Config) Option {
	cfg.InitialRebalanceDelay = cmp.Or(cfg.InitialRebalanceDelay, coordinator.None)
	return func(s *settings) { s.groups = cfg }
}

// WithLog has the cluster log each random fault, and each request that it hangs up on. It takes t.Logf
// or log.Printf. The function must not call the cluster.
func WithLog(logf func(format string, args ...any)) Option {
	return func(s *settings) { s.logf = logf }
}
