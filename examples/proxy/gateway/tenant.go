package gateway

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/record"
	"github.com/kcodec/kcodec/wire"
)

// A tenant translates messages between its own names and the cluster's.
type tenant struct {
	prefix string
	masked []string
	topics proxy.Topics // by the cluster's names
}

func (t *tenant) toCluster(req wire.Request, version int16) error {
	addPrefix := func(_ proxy.Kind, name *string) { *name = t.prefix + *name }
	proxy.Names(req, version, addPrefix)
	return proxy.MemberNames(req, addPrefix)
}

// toClient rewrites a response. After an error it must not be sent.
func (t *tenant) toClient(resp wire.Response, version int16, rewriter *record.Rewriter) (foreign error) {
	if versions, ok := resp.(*kmsg.APIVersionsResponse); ok {
		proxy.Clamp(versions)
		versions.APIKeys = slices.DeleteFunc(versions.APIKeys, func(api kmsg.APIVersionsResponseVersion) bool { return !slices.Contains(allowed, api.APIKey) })
	}
	err := proxy.RecordSets(resp, &t.topics, func(topic string, _ int32, set *[]byte) (err error) {
		if slices.Contains(t.masked, strings.TrimPrefix(topic, t.prefix)) {
			*set, err = rewriter.Append([]byte{}, *set, mask)
		}
		return err
	})
	cutPrefix := func(kind proxy.Kind, name *string) {
		var owned bool
		if *name, owned = strings.CutPrefix(*name, t.prefix); !owned {
			foreign = fmt.Errorf("the response names the %v %q, which is not the tenant's", kind, *name)
		}
	}
	proxy.Names(resp, version, cutPrefix)
	err = errors.Join(err, proxy.MemberNames(resp, cutPrefix))
	return errors.Join(err, foreign)
}

// mask leaves a null value, as that means a deletion.
func mask(_ *record.Batch, r *record.Record) (keep bool, err error) {
	if r.Value != nil {
		r.Value = []byte("***")
	}
	return true, nil
}
