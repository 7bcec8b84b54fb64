package differential

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"reflect"

	franz "github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

type franzMessage interface {
	ReadFrom(src []byte) error
	AppendTo(dst []byte) []byte
}

// A peer is franz-go's form of one of our messages, at one version.
type peer struct {
	m        franzMessage
	version  int16
	prefixed bool // it reads and writes its version in front of the body
}

// prefixedPeers has franz-go's types for the messages that travel with a version in front. Its
// ConnectMemberAssignment is left out: that has task numbers of 16 bits, where Connect's have 32.
var prefixedPeers = map[string]reflect.Type{
	"ConsumerProtocolSubscription": reflect.TypeFor[franz.ConsumerMemberMetadata](),
	"ConsumerProtocolAssignment":   reflect.TypeFor[franz.ConsumerMemberAssignment](),
	"ConnectProtocolMetadata":      reflect.TypeFor[franz.ConnectMemberMetadata](),
	"OffsetCommitKey":              reflect.TypeFor[franz.OffsetCommitKey](),
	"OffsetCommitValue":            reflect.TypeFor[franz.OffsetCommitValue](),
	"GroupMetadataKey":             reflect.TypeFor[franz.GroupMetadataKey](),
	"GroupMetadataValue":           reflect.TypeFor[franz.GroupMetadataValue](),
	"TransactionLogKey":            reflect.TypeFor[franz.TxnMetadataKey](),
	"TransactionLogValue":          reflect.TypeFor[franz.TxnMetadataValue](),
	"DefaultPrincipalData":         reflect.TypeFor[franz.DefaultPrincipalData](),
	"ControlRecordTypeSchema":      reflect.TypeFor[franz.ControlRecordKey](),
	"EndTxnMarker":                 reflect.TypeFor[franz.EndTxnMarker](),
}

// newPeer returns a new peer for m, if franz-go has the message at that version.
func newPeer(m wire.Message, version int16) (peer, bool) {
	switch m := m.(type) {
	case wire.Request:
		r := franz.RequestForKey(int16(m.APIKey()))
		r.SetVersion(version)
		return peer{r, version, false}, version <= r.MaxVersion()
	case wire.Response:
		r := franz.ResponseForKey(int16(m.APIKey()))
		r.SetVersion(version)
		return peer{r, version, false}, version <= r.MaxVersion()
	case *kmsg.StickyAssignorUserData:
		return peer{new(franz.StickyMemberMetadata), version, false}, true
	}
	t, ok := prefixedPeers[m.Schema().Name]
	if !ok {
		return peer{}, false
	}
	return peer{reflect.New(t).Interface().(franzMessage), version, true}, true
}

func (p peer) decode(body []byte) error {
	if p.prefixed {
		body = append(binary.BigEndian.AppendUint16(nil, uint16(p.version)), body...)
	}
	return p.m.ReadFrom(body)
}

func (p peer) encode() []byte {
	if p.prefixed {
		return p.m.AppendTo(nil)[2:]
	}
	return p.m.AppendTo(nil)
}

// fill gives most fields a random value; franz-go leaves out those that the version lacks.
func (p peer) fill(seed uint64) {
	v := reflect.ValueOf(p.m).Elem()
	fillValue(rand.New(rand.NewPCG(seed, uint64(p.version))), v)
	if sticky, ok := p.m.(*franz.StickyMemberMetadata); !ok {
		v.FieldByName("Version").SetInt(int64(p.version))
	} else if p.version == 0 {
		sticky.Generation = -1 // which is how franz-go is told to write v0
	} else {
		sticky.Generation &= math.MaxInt32
	}
}

func fillValue(r *rand.Rand, v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[franz.Tags]():
		if r.IntN(4) == 0 {
			v.Addr().Interface().(*franz.Tags).Set(20+r.Uint32N(300), make([]byte, r.IntN(4)))
		}
	case v.CanInt():
		v.SetInt(int64(r.Uint64()))
	case v.CanUint():
		v.SetUint(r.Uint64())
	case v.CanFloat():
		v.SetFloat(r.NormFloat64())
	case v.Kind() == reflect.Bool:
		v.SetBool(r.IntN(2) == 0)
	case v.Kind() == reflect.String:
		v.SetString("abcdefgh"[r.IntN(9):])
	case v.Kind() == reflect.Struct:
		if defaults, ok := v.Addr().Interface().(interface{ Default() }); ok {
			defaults.Default()
		}
		for i := range v.NumField() {
			if v.Field(i).CanSet() && r.IntN(5) > 0 {
				fillValue(r, v.Field(i))
			}
		}
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			fillValue(r, v.Index(i))
		}
	case r.IntN(5) == 0:
		v.SetZero()
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillValue(r, v.Elem())
	default:
		v.Set(reflect.MakeSlice(v.Type(), r.IntN(4), 3))
		for i := range v.Len() {
			fillValue(r, v.Index(i))
		}
	}
}
