package consumer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kcodec/kcodec/consumer/internal/pace"
)

// withDefaults returns a copy that shares nothing with cfg, or says why a consumer could not work with it.
// FetchMaxBytes stays 0, which means a size that adapts.
func (cfg Config) withDefaults() (Config, error) {
	cfg.Brokers = slices.Clone(cfg.Brokers)
	for i := range cfg.Brokers {
		cfg.Brokers[i] = strings.TrimSpace(cfg.Brokers[i])
	}
	cfg.Assignors = slices.Clone(cfg.Assignors)
	cfg.Versions = maps.Clone(cfg.Versions)
	cfg.FetchMinBytes = cmp.Or(cfg.FetchMinBytes, 1)
	cfg.MaxBufferedBytes = cmp.Or(cfg.MaxBufferedBytes, 128<<20)
	cfg.MaxPollRecords = cmp.Or(cfg.MaxPollRecords, 500)
	cfg.Seed = cmp.Or(cfg.Seed, rand.Uint64())
	err := cmp.Or(cfg.checkBrokers(), cfg.checkNames(), cfg.setTimes(), cfg.checkSizes(), cfg.checkSASL(), cfg.checkAssignors())
	if err != nil {
		return cfg, fmt.Errorf("consumer: %w", err)
	}
	return cfg, nil
}

func (cfg *Config) checkBrokers() error {
	if len(cfg.Brokers) == 0 {
		return errors.New("no brokers are configured")
	}
	for _, addr := range cfg.Brokers {
		colon := strings.LastIndexByte(addr, ':')
		port, err := strconv.ParseUint(addr[colon+1:], 10, 16)
		if colon < 0 || err != nil || port == 0 || strings.ContainsAny(addr, ",/ ") {
			return fmt.Errorf("the broker %q is not one host:port", addr)
		}
	}
	return nil
}

func (cfg *Config) checkNames() error {
	for _, name := range []string{cfg.ClientID, cfg.RackID, cfg.Group, cfg.InstanceID, cfg.ServerAssignor, cfg.CommitMetadata, cfg.Mechanism} {
		if len(name) > math.MaxInt16 {
			return fmt.Errorf("%.20q... is longer than the %d bytes that Kafka takes", name, math.MaxInt16)
		}
	}
	return nil
}

func checkTopic(name string) error {
	if name == "" || len(name) > math.MaxInt16 {
		return fmt.Errorf("consumer: no topic can have a name of %d bytes", len(name))
	}
	return nil
}

func (cfg *Config) setTimes() error {
	var tooShort error
	for _, setting := range []struct {
		name      string
		value     *time.Duration
		byDefault time.Duration
		isTimeout bool
	}{
		{"RequestTimeout", &cfg.RequestTimeout, 30 * time.Second, true},
		{"AutoCommitInterval", &cfg.AutoCommitInterval, 5 * time.Second, false},
		{"HeartbeatInterval", &cfg.HeartbeatInterval, 3 * time.Second, false},
		{"SessionTimeout", &cfg.SessionTimeout, 30 * time.Second, true}, // the most that old brokers allow
		{"RebalanceTimeout", &cfg.RebalanceTimeout, 5 * time.Minute, true},
		{"MetadataInterval", &cfg.MetadataInterval, time.Minute, false},
		{"FetchMaxWait", &cfg.FetchMaxWait, 500 * time.Millisecond, false},
	} {
		d := cmp.Or(*setting.value, setting.byDefault)
		if d < 0 {
			return fmt.Errorf("%s is %v; times must not be negative", setting.name, d)
		}
		if setting.isTimeout && d < time.Millisecond {
			tooShort = fmt.Errorf("%s is %v, in which no broker can answer", setting.name, d)
		}
		*setting.value = min(max(d, time.Millisecond), pace.Longest)
	}
	if cfg.HeartbeatInterval >= cfg.SessionTimeout {
		return errors.New("the heartbeat interval must be shorter than the session timeout")
	}
	return tooShort
}

func (cfg *Config) checkSizes() error {
	switch {
	case cfg.FetchMinBytes < 0, cfg.FetchMaxBytes < 0, cfg.MaxBufferedBytes < 0, cfg.MaxPollRecords < 0:
		return errors.New("sizes must not be negative")
	case int(cfg.FetchMinBytes) > cfg.MaxBufferedBytes:
		return errors.New("FetchMinBytes is more than MaxBufferedBytes")
	case cfg.Start < StartNone:
		return fmt.Errorf("%d is no Start", cfg.Start)
	}
	return nil
}

func (cfg *Config) checkSASL() error {
	if cfg.Authenticate != nil && cfg.AuthenticateBroker != nil {
		return errors.New("AuthenticateBroker takes the place of Authenticate")
	}
	canAuthenticate := cfg.Authenticate != nil || cfg.AuthenticateBroker != nil
	if canAuthenticate != (cfg.Mechanism != "") {
		return errors.New("SASL needs both Mechanism and Authenticate")
	}
	return nil
}

func (cfg *Config) checkAssignors() error {
	hasClassicAssignor := len(cfg.Assignors) > 0 || cfg.CustomAssignor != nil
	if cfg.KIP848 && hasClassicAssignor || !cfg.KIP848 && cfg.ServerAssignor != "" {
		return errors.New("ServerAssignor is for KIP848, and the other assignors for classic groups")
	}
	for _, a := range cfg.Assignors {
		if err := a.check(); err != nil {
			return err
		}
	}
	return cfg.CustomAssignor.check()
}
