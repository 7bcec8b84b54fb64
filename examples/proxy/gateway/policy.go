package gateway

import (
	"slices"

	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/record"
)

// policy says what the tenant may do. Its functions get the tenant's own names.
func (cfg *Config) policy() proxy.Policy {
	policy := proxy.Policy{Rename: proxy.Prefix(cfg.prefix())}
	if len(cfg.Deny) > 0 {
		policy.Allow = func(_ proxy.Operation, kind proxy.Kind, name string) bool {
			return kind != proxy.Topic || !slices.Contains(cfg.Deny, name)
		}
	}
	if len(cfg.Mask) > 0 {
		policy.EditFetched = func(topic string) proxy.RecordEdit {
			if slices.Contains(cfg.Mask, topic) {
				return mask
			}
			return nil
		}
	}
	return policy
}

func (cfg *Config) prefix() string { return cfg.Tenant + "." }

var stars = []byte("***")

// mask leaves a null value, as that means a deletion.
func mask(_ *record.Batch, r *record.Record) (keep bool, err error) {
	if r.Value != nil {
		r.Value = stars
	}
	return true, nil
}
