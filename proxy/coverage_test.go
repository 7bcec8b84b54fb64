package proxy_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/mem"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/proxy"
	"github.com/kcodec/kcodec/wire"
)

// suggestive matches the paths of the string fields that may hold a topic, a group, a transactional
// id or a host. Kafka calls many topics just "Name", so every field of that name counts.
var suggestive = regexp.MustCompile(`(?i)(topic|group|transaction|txn|host|address|endpoint|url|resource|key|\.name)[^.]*$`)

// leftOut lists the suggestive fields that are not visited, as patterns for the ends of their paths.
// docs/proxy.md names those that a proxy's author must know of.
var leftOut = map[string]string{
	`GroupInstanceId`:                                  "names a member within its group",
	`Group(State|Type)|TransactionState`:               "is a word such as Stable",
	`Regex|TransactionalIdPattern`:                     "is a pattern",
	`ClientHost`:                                       "is where a member connects from",
	`Acls.*\.Host(Filter)?`:                            "is where an ACL's principal may connect from",
	`UserEndpoint\.Host|ConnectProtocol.*Url`:          "is the address of an application",
	`(Listeners|Endpoints)\.Name`:                      "names a listener",
	`(Protocols|Features)\.Name`:                       "names an assignor or a feature",
	`(Configs|Synonyms)\.(Name|Key)|ConfigurationKeys`: "names a config",
	`ClientQuotas.*\.Key|ClientTags\.Key`:              "names a quota or a tag",
	`(ScramCredentials|PrincipalData).*\.Name`:         "names a user",
	`TopologyDescription.*\.Name`:                      "names a processor of a Streams application",
}

// A leaf is a field that is no struct, in a message that populate has filled.
type leaf struct {
	path    string
	field   *wire.Field
	value   reflect.Value
	present bool // the version has it, and all the fields around it
}

// populate makes every null of m valid, and gives every array one element. Each string is set to
// its own path, and each type of resource to that of a topic.
func populate(m wire.Message, version int16) (leaves []leaf) {
	var fill func(v reflect.Value, fields []wire.Field, path string, present bool)
	fill = func(parent reflect.Value, fields []wire.Field, path string, present bool) {
		for k := range fields {
			f := &fields[k]
			l := leaf{path + "." + f.Name, f, parent.FieldByName(f.GoName), present && f.Versions.Has(version)}
			if strings.HasPrefix(l.value.Type().Name(), "Null[") {
				l.value.FieldByName("Valid").SetBool(true)
				l.value = l.value.FieldByName("V")
			}
			if f.Array {
				l.value.Set(reflect.MakeSlice(l.value.Type(), 1, 1))
				l.value = l.value.Index(0)
			}
			switch {
			case f.Type == wire.TypeStruct:
				fill(l.value, f.Fields, l.path, l.present)
				continue
			case f.Type == wire.TypeString:
				l.value.SetString(l.path)
			case f.Type == wire.TypeUUID:
				l.value.Set(reflect.ValueOf(wire.UUID{1}))
			case f.Type == wire.TypeBytes || f.Type == wire.TypeRecords:
				l.value.SetBytes([]byte(l.path))
			case strings.HasPrefix(f.Name, "ResourceType"):
				l.value.SetInt(int64(kmsg.ConfigResourceTopic)) // ACLs give topics the same number
			}
			leaves = append(leaves, l)
		}
	}
	fill(reflect.ValueOf(m).Elem(), m.Schema().Fields, m.Schema().Name, true)
	return leaves
}

// kindByName is what the name of a field says that it is, where it does.
func kindByName(name string) string {
	for word, kind := range map[string]string{"topic": "topic", "group": "group", "transactional": "transactional id", "host": "host"} {
		if strings.Contains(strings.ToLower(name), word) {
			return kind
		}
	}
	return ""
}

func TestEverySuggestiveStringIsVisitedOrListed(t *testing.T) {
	patterns, used, reported := map[string]*regexp.Regexp{}, map[string]bool{}, map[string]bool{}
	for end := range leftOut {
		patterns[end] = regexp.MustCompile("(?i)(" + end + ")$")
	}
	for _, m := range msgtest.All() {
		for version := m.Schema().MinVersion; version <= m.Schema().MaxVersion; version++ {
			leaves, visited := populate(m, version), map[string]string{}
			proxy.Names(m, version, func(kind proxy.Kind, name *string) { visited[*name] += kind.String() })
			proxy.Endpoints(m, version, func(_ int32, host *string, _ *int32) { visited[*host] += "host" })
			for _, l := range leaves {
				if l.field.Type != wire.TypeString || reported[l.path] {
					continue
				}
				listed := false
				for end, pattern := range patterns {
					if pattern.MatchString(l.path) {
						listed, used[end] = true, true
					}
				}
				switch got, want := visited[l.path], kindByName(l.field.Name); {
				case got == "" && l.present && !listed && suggestive.MatchString(l.path):
					t.Errorf(`%s v%d is not visited: give it "entityType" or "holds", or list it as left out`, l.path, version)
				case got != "" && (listed || !l.present):
					t.Errorf("%s v%d is visited, though it is left out or the version lacks it", l.path, version)
				case got != "" && want != "" && got != want:
					t.Errorf("%s v%d is visited as %q, want %q", l.path, version, got, want)
				default:
					continue
				}
				reported[l.path] = true
			}
		}
	}
	for end, reason := range leftOut {
		if !used[end] {
			t.Errorf("no field matches %s, which %s", end, reason)
		}
	}
}

func TestEveryTopicIDAndRecordSetIsVisited(t *testing.T) {
	msgtest.Each(t, msgtest.All(), func(t *testing.T, m wire.Message, version int16) {
		leaves := populate(m, version)
		proxy.TopicIDs(m, version, func(id *wire.UUID) { id[0]++ })
		var topics proxy.Topics
		topics.Learn(&kmsg.CreateTopicsResponse{Topics: []kmsg.CreateTopicsResponseCreatableTopicResult{{Name: "t", TopicID: wire.UUID{2}}}})
		err := proxy.RecordSets(m, &topics, func(topic string, partition int32, set *[]byte) error {
			if *set = nil; topic == "" || partition != 0 {
				t.Errorf("a set of topic %q, partition %d", topic, partition)
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
		for _, l := range leaves {
			switch l.field.Type {
			case wire.TypeUUID:
				if got, want := l.value.Interface() == (wire.UUID{2}), l.present && kindByName(l.field.Name) == "topic"; got != want {
					t.Errorf("%s: visited once: %v, want %v", l.path, got, want)
				}
			case wire.TypeRecords:
				if got, want := l.value.IsNil(), l.field.Name != "UnalignedRecords"; got != want {
					t.Errorf("%s: visited: %v, want %v", l.path, got, want)
				}
			}
		}
	})
}

func TestNothingAllocatesOrChanges(t *testing.T) {
	for _, m := range msgtest.All() {
		version, twin := m.Schema().MaxVersion, msgtest.New(m)
		populate(m, version)
		populate(twin, version)
		seen := 0
		var topics proxy.Topics
		topics.Learn(&kmsg.CreateTopicsResponse{Topics: []kmsg.CreateTopicsResponseCreatableTopicResult{{Name: "t", TopicID: wire.UUID{1}}}})
		allocs := testing.AllocsPerRun(10, func() {
			proxy.Names(m, version, func(proxy.Kind, *string) { seen++ })
			proxy.TopicIDs(m, version, func(*wire.UUID) { seen++ })
			proxy.Endpoints(m, version, func(int32, *string, *int32) { seen++ })
			if resp, ok := m.(*kmsg.MetadataResponse); ok {
				topics.Learn(resp)
			}
			if err := proxy.RecordSets(m, &topics, func(string, int32, *[]byte) error { seen++; return nil }); err != nil {
				t.Error(err)
			}
		})
		if diff := msgtest.Diff(twin, m); allocs != 0 || diff != "" {
			t.Errorf("%s: %v allocations in %d visits\n%s", m.Schema().Name, allocs, seen, diff)
		}
	}
}

// eachLeaf visits the values of m that are no structs, as they are.
func eachLeaf(m wire.Message, visit func(leaf)) {
	var walk func(s *layout.Struct, at mem.Place)
	walk = func(s *layout.Struct, at mem.Place) {
		for k := range s.Fields {
			f := &s.Fields[k]
			values := f.ValuesAt(at)
			for i := range values.Len {
				if f.Child != nil {
					walk(f.Child, values.At(i, f.Size))
				} else {
					visit(leaf{field: f.Field, value: values.At(i, f.Size).Value(f.Elem)})
				}
			}
		}
	}
	v, s := layout.Find(m)
	walk(s, mem.OfValue(v))
}
