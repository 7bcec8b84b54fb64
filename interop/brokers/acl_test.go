package brokers

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/examples/consumer/grouptest"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/wire"
)

// This file sends the same requests to a broker with ACLs, and through a proxy.Session with the same rules
// to a broker without. acl_scene_test.go sets both up alike, and acl_stories_test.go has the requests.

// A side is one of the two ways to a broker.
type side struct {
	t       *testing.T
	admin   *conn // which may do anything
	addr    string
	policy  *proxy.Policy // nil for the broker that has ACLs
	ids     map[string]wire.UUID
	offered map[wire.APIKey]versionRange

	socket  net.Conn
	frames  *kcodec.Reader
	session *proxy.Session

	tested     apiVersion // other requests go at their newest version
	sent       map[apiVersion]bool
	transcript []string
}

// connect logs in as User. Each story gets a new Session, which knows no topic ids.
func (s *side) connect(handshakeVersion int16) {
	if s.socket != nil {
		_ = s.socket.Close()
	}
	var err error
	s.socket, err = net.Dial("tcp", s.addr)
	grouptest.Check(s.t, err)
	s.frames = kcodec.NewReader(s.socket)
	if s.policy != nil {
		unchanged := func(_ int32, host string, port int32) (string, int32, error) { return host, port, nil }
		s.session, err = proxy.NewSession(proxy.Config{Address: unchanged, Policy: *s.policy})
		grouptest.Check(s.t, err)
	}
	token := plainToken(Password)
	s.send(&kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}, handshakeVersion)
	if handshakeVersion == 0 {
		_, err = s.exchange(append(binary.BigEndian.AppendUint32(nil, uint32(len(token))), token...))
		grouptest.Check(s.t, err)
	} else {
		s.send(&kmsg.SASLAuthenticateRequest{AuthBytes: token}, s.version(kmsg.KeySASLAuthenticate))
	}
}

// exchange returns the answer to a frame. An error means that the connection has ended.
func (s *side) exchange(frame []byte) ([]byte, error) {
	grouptest.Check(s.t, s.socket.SetDeadline(time.Now().Add(grouptest.Patience)))
	if s.session == nil {
		if _, err := s.socket.Write(frame); err != nil {
			return nil, err
		}
		return s.frames.AppendNext(nil)
	}
	var answer bytes.Buffer
	err := s.session.FromClient(frame)
	for {
		grouptest.Check(s.t, s.session.WriteToBroker(s.socket))
		grouptest.Check(s.t, s.session.WriteToClient(&answer))
		if err != nil || answer.Len() > 0 {
			return answer.Bytes(), err
		}
		if frame, err = s.frames.Next(); err == nil {
			err = s.session.FromBroker(frame)
		}
	}
}

// send returns the answer to a request that has the fields of all versions, or nil if the connection has ended.
func (s *side) send(req wire.Request, version int16) wire.Response {
	s.t.Helper()
	s.sent[apiVersion{req.APIKey(), version}] = true
	frame, err := kcodec.AppendRequest(nil, &header.Request{APIVersion: version, ClientID: wire.Some(clientID)}, req)
	grouptest.Check(s.t, err)
	if frame, err = s.exchange(frame); os.IsTimeout(err) {
		s.t.Fatalf("%v v%d gets no answer", req.APIKey(), version)
	} else if err != nil {
		return nil
	}
	resp := req.NewResponse()
	_, err = kcodec.DecodeResponse(nil, frame, new(header.Response), resp, version)
	grouptest.Check(s.t, err)
	return resp
}

func (s *side) version(key wire.APIKey) int16 {
	if key == s.tested.key {
		return s.tested.version
	}
	return s.offered[key].hi
}

// passing matches the codes that a broker gives while it is still loading or finishing something.
var passing = regexp.MustCompile(`COORDINATOR_LOAD_IN_PROGRESS|COORDINATOR_NOT_AVAILABLE|NOT_COORDINATOR|CONCURRENT_TRANSACTIONS`)

// try sends a request until its answer is a lasting one. It leaves out the fields that the version lacks.
func (s *side) try(req wire.Request) (resp wire.Response) {
	s.t.Helper()
	version := s.version(req.APIKey())
	grouptest.Eventually(s.t, req.APIKey().String()+" gets a lasting answer", func() bool {
		resp = s.send(atVersion(req, version), version)
		return !passing.MatchString(s.describe(resp))
	})
	return resp
}

// atVersion returns a copy of req in which the fields that the version lacks have their defaults.
func atVersion(req wire.Request, version int16) wire.Request {
	var strip func(*layout.Struct, mem.Place)
	strip = func(s *layout.Struct, at mem.Place) {
		for k := range s.Fields {
			f := &s.Fields[k]
			if !f.Versions.Has(version) {
				f.SetDefaultAt(at)
			}
			for i := 0; f.Child != nil && i < f.LenAt(at); i++ {
				strip(f.Child, f.ElemAt(at, i).Struct())
			}
		}
	}
	req = wire.Clone(req)
	v, s := layout.Find(req)
	strip(s, mem.OfValue(v))
	return req
}

// ask is try for an answer that is compared.
func (s *side) ask(req wire.Request) wire.Response {
	s.t.Helper()
	resp := s.try(req)
	s.note(resp)
	if resp == nil {
		s.connect(1)
	}
	return resp
}

func (s *side) note(resp wire.Response) {
	s.transcript = append(s.transcript, strings.Split(s.describe(resp), "\n")...)
}

// incidental matches the fields in which two brokers differ anyway, and the texts of errors.
var incidental = regexp.MustCompile(`^(.*ErrorMessage|ThrottleTimeMs|.*Host|Port|ClusterID|(Member|Group|Assignment|Producer|FinalizedFeatures)Epoch|ProducerID|` +
	`.*Timestamp(Ms)?|TransactionStartTimeMs|ClientInstanceID|SubscriptionID|MemberID|LogDir|TotalBytes|UsableBytes)$`)

// describe returns a response as text, with the elements of each array sorted, and topics' names for their ids.
func (s *side) describe(resp wire.Response) string {
	if resp == nil {
		return "the connection is closed"
	}
	v, fields := layout.Find(resp)
	return resp.APIKey().String() + s.describeStruct(v, fields, "\n")
}

func (s *side) describeStruct(v reflect.Value, fields *layout.Struct, newline string) string {
	var own, arrays string
	for k := range fields.Fields {
		f := &fields.Fields[k]
		value := reflect.Indirect(v).FieldByName(f.GoName)
		if f.Wrapped() && !value.FieldByName("Valid").Bool() {
			value = reflect.ValueOf("null")
		} else if f.Wrapped() {
			value = value.FieldByName("V")
		}
		id, isID := value.Interface().(wire.UUID)
		switch {
		case incidental.MatchString(f.GoName):
		case isID:
			own += fmt.Sprintf(" %s=id(%s)", f.GoName, s.nameOf(id))
		case f.Child != nil && value.Kind() == reflect.Struct:
			arrays += newline + f.GoName + s.describeStruct(value, f.Child, newline+"  ")
		case f.Child != nil && value.Kind() == reflect.Slice:
			var elements []string
			for i := range value.Len() {
				elements = append(elements, newline+f.GoName+s.describeStruct(value.Index(i), f.Child, newline+"  "))
			}
			slices.Sort(elements)
			arrays += strings.Join(elements, "")
		case f.HoldsBytes():
			own += fmt.Sprintf(" %s=%q", f.GoName, value.Bytes())
		default:
			own += fmt.Sprintf(" %s=%v", f.GoName, value)
		}
	}
	return own + arrays
}

func (s *side) nameOf(id wire.UUID) string {
	for name, known := range s.ids {
		if known == id {
			return name
		}
	}
	return id.String()
}

// A comparison is the two sides, and what the user may do with the cluster.
type comparison struct {
	t             *testing.T
	acls, gateway *side
	onCluster     proxy.Operation // 0 for nothing
	lostTopics    bool            // the user may do nothing with any topic
	manual        string
}

// transcripts runs a story on both sides.
func (c *comparison) transcripts(tested apiVersion, story func(*side)) (acls, gateway []string) {
	for _, s := range []*side{c.acls, c.gateway} {
		s.tested, s.transcript = tested, nil
		s.connect(1)
		story(s)
		if len(s.transcript) == 0 {
			c.t.Fatalf("%v: the story notes no answer", tested.key)
		}
	}
	return c.acls.transcript, c.gateway.transcript
}

// agree runs a story at every version of an API, from the given one on.
func (c *comparison) agree(key wire.APIKey, from int16, story func(*side)) {
	c.t.Helper()
	for version := max(from, c.acls.offered[key].lo); version <= c.acls.offered[key].hi; version++ {
		c.agreeAt(apiVersion{key, version}, story)
	}
}

func (c *comparison) agreeAt(tested apiVersion, story func(*side)) {
	c.t.Helper()
	if diff := cmp.Diff(c.transcripts(tested, story)); diff != "" {
		c.t.Errorf("%v v%d (-ACLs +gateway):\n%s", tested.key, tested.version, diff)
	}
}

// differ runs a story in which the manual, in the given words, says that the gateway differs. Only the
// broker's answers may match the first pattern, and only the gateway's the second. Either may be empty.
func (c *comparison) differ(words, onlyACLs, onlyGateway string, story func(*side)) {
	c.t.Helper()
	if !strings.Contains(c.manual, words) {
		c.t.Errorf("docs/proxy.md does not say %q", words)
	}
	acls, gateway := c.transcripts(apiVersion{key: -1}, story)
	only := func(pattern string, here, there []string) bool {
		matches := regexp.MustCompile(pattern).MatchString
		return pattern == "" || slices.ContainsFunc(here, matches) && !slices.ContainsFunc(there, matches)
	}
	if !only(onlyACLs, acls, gateway) || !only(onlyGateway, gateway, acls) {
		c.t.Errorf("%s: want %q only from ACLs, and %q only from the gateway (-ACLs +gateway):\n%s", words, onlyACLs, onlyGateway, cmp.Diff(acls, gateway))
	}
}

func TestSessionDecidesAsACLsDo(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/proxy.md")
	grouptest.Check(t, err)
	c := &comparison{t: t, manual: strings.Join(strings.Fields(string(manual)), " ")}
	const lastingMembers = "group.consumer.session.timeout.ms=600000\ngroup.consumer.max.session.timeout.ms=600000\n" +
		"group.share.session.timeout.ms=600000\ngroup.share.max.session.timeout.ms=600000\n" +
		"group.streams.session.timeout.ms=600000\ngroup.streams.max.session.timeout.ms=600000\ngroup.streams.initial.rebalance.delay.ms=0"

	var starting sync.WaitGroup
	var kafkas [2]*kafka
	var failures [2]error
	for k, settings := range [][]string{securitySettings(Newest), nil} {
		starting.Go(func() { kafkas[k], failures[k] = launch(Newest, append(settings, lastingMembers)...) })
	}
	starting.Wait()
	for _, k := range kafkas {
		if k != nil {
			t.Cleanup(k.Stop)
		}
	}
	grouptest.Check(t, failures[0])
	grouptest.Check(t, failures[1])
	c.acls, c.gateway = newSide(t, kafkas[0], nil), newSide(t, kafkas[1], &proxy.Policy{Allow: c.allows})
	c.setScene()

	c.strangers()
	c.topics()
	c.groups()
	c.transactions()
	c.stricter()
	c.deletions()
	c.cluster()
	c.producerIDs()

	for key, versions := range c.acls.offered {
		for version := versions.lo; version <= versions.hi; version++ {
			if !c.gateway.sent[apiVersion{key, version}] {
				t.Errorf("%v v%d was not compared", key, version)
			}
		}
	}
	t.Logf("compared %d versions of %d APIs", len(c.gateway.sent), len(c.acls.offered))
}

func newSide(t *testing.T, k *kafka, policy *proxy.Policy) *side {
	s := &side{t: t, admin: dial(t, k.Addr), addr: k.SASLAddr, policy: policy, offered: k.offered(t), ids: map[string]wire.UUID{}, sent: map[apiVersion]bool{}}
	s.offered[kmsg.KeyProduce] = versionRange{3, s.offered[kmsg.KeyProduce].hi} // it lists the older ones, and does not serve them
	t.Cleanup(func() {
		if s.socket != nil {
			_ = s.socket.Close()
		}
	})
	return s
}
