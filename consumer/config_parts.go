package consumer

import (
	"time"

	"github.com/kcodec/kcodec/consumer/internal/cluster"
	"github.com/kcodec/kcodec/consumer/internal/conn"
	"github.com/kcodec/kcodec/consumer/internal/fetch"
	"github.com/kcodec/kcodec/consumer/internal/position"
	"github.com/kcodec/kcodec/kmsg"
)

// These methods give each part its share of a Config that has its defaults.

func (cfg *Config) connConfig() conn.Config {
	authenticate, authenticateBroker := cfg.Authenticate, cfg.AuthenticateBroker
	return conn.Config{
		ClientID:  cfg.ClientID,
		Mechanism: cfg.Mechanism,
		Authenticate: func(addr string) (conn.Conversation, error) {
			if authenticateBroker != nil {
				return authenticateBroker(addr)
			}
			return authenticate()
		},
		Versions: cfg.Versions,
		// That leaves a member time to find the next coordinator, if one has died without a word.
		Patience: min(cfg.RequestTimeout, cfg.SessionTimeout/2),
	}
}

func (cfg *Config) clusterConfig() cluster.Config {
	return cluster.Config{Seeds: cfg.Brokers, Group: cfg.Group, Interval: cfg.MetadataInterval, Timeout: cfg.RequestTimeout}
}

func (cfg *Config) positionConfig() position.Config {
	return position.Config{Group: cfg.Group, Start: position.Start(cfg.Start), IsolationLevel: cfg.isolationLevel(), RequestTimeout: cfg.RequestTimeout}
}

const (
	defaultFetchBytes = 1 << 20
	grownFetchBytes   = 8 << 20
	lagInterval       = 5 * time.Second
)

func (cfg *Config) fetchConfig() fetch.Config {
	maxBytes, maxGrown := cfg.FetchMaxBytes, cfg.FetchMaxBytes
	if maxBytes == 0 {
		maxBytes = defaultFetchBytes
		maxGrown = int32(max(min(cfg.MaxBufferedBytes/16, grownFetchBytes), defaultFetchBytes))
	}
	return fetch.Config{
		RackID:           cfg.RackID,
		IsolationLevel:   cfg.isolationLevel(),
		MaxWait:          cfg.FetchMaxWait,
		MinBytes:         cfg.FetchMinBytes,
		MaxBytes:         maxBytes,
		MaxGrownBytes:    maxGrown,
		MaxBufferedBytes: cfg.MaxBufferedBytes,
		MaxRecords:       cfg.MaxPollRecords,
		RequestTimeout:   cfg.RequestTimeout,
		FollowerInterval: cfg.MetadataInterval,
		EndInterval:      min(cfg.MetadataInterval, lagInterval),
	}
}

func (cfg *Config) isolationLevel() int8 {
	if cfg.ReadCommitted {
		return kmsg.IsolationReadCommitted
	}
	return kmsg.IsolationReadUncommitted
}

func (cfg *Config) commitsAutomatically() bool { return !cfg.ManualCommit && cfg.Group != "" }
