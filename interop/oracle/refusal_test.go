package oracle_test

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/layout"
	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/interop/oracle"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

// refusalDifferences lists where server.ErrorResponse differs from Java's getErrorResponse, apart
// from error messages and the order of entries. Each must occur, at all of its versions.
var refusalDifferences = map[string]wire.Versions{
	"Fetch.Responses.Partitions.Records":        "0-3", // empty, where Kafka 3.9 has null
	"DescribeLogDirs.Results":                   "0-2", // one has the code, which Java loses
	"ListPartitionReassignments.Topics":         "0",   // none, where Java lists those asked for as if they were moving
	"DescribeUserScramCredentials":              "0",   // Java throws if all users are asked for
	"DescribeUserScramCredentials.Results.User": "0",   // named, where Java leaves it empty
}

func TestErrorResponseAgreesWithJava(t *testing.T) {
	const code = kmsg.CodeClusterAuthorizationFailed
	compared := 0
	for _, api := range kmsg.APIs() {
		req := kmsg.NewRequest(api.Key)
		newest := sharedVersions(t, oracle.Newest, req.Schema())
		for version := api.MinVersion; version <= api.MaxVersion; version++ {
			java := oracleOf(t, oracle.Legacy)
			if slices.Contains(newest, version) {
				java = oracleOf(t, oracle.Newest)
			}
			found := make(map[string]string)
			for _, fill := range []func(){func() { msgtest.FillDistinct(req, version) }, func() { fillWithNulls(req, version) }} {
				fill()
				want, thrown, err := java.ErrorResponse(req, version, code)
				switch {
				case err != nil:
					t.Fatalf("%v v%d: %v", api.Key, version, err)
				case want == nil:
					found[api.Key.String()] = "Java gives no response " + thrown
				default:
					diffRefusals(found, api.Key.String(), server.ErrorResponse(req, version, code), want)
				}
			}
			checkListed(t, api.Key, version, found)
			compared++
		}
	}
	t.Logf("%d versions of %d APIs", compared, len(kmsg.APIs()))
}

func checkListed(t *testing.T, key wire.APIKey, version int16, found map[string]string) {
	t.Helper()
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if !refusalDifferences[path].Has(version) {
			t.Errorf("%s v%d: %s", path, version, found[path])
		}
	}
	for path, versions := range refusalDifferences {
		if api, _, _ := strings.Cut(path, "."); api == key.String() && versions.Has(version) && found[path] == "" {
			t.Errorf("%s v%d is listed, and does not differ", path, version)
		}
	}
}

// fillWithNulls is FillDistinct, with null in each top-level field that allows it.
func fillWithNulls(req wire.Request, version int16) {
	msgtest.FillDistinct(req, version)
	v, s := layout.Find(req)
	for _, f := range s.Fields {
		if f.NullableVersions.Has(version) && f.Versions.Has(version) {
			v.Field(f.Index).SetZero()
		}
	}
}

// diffRefusals notes the path of each field that differs.
func diffRefusals(found map[string]string, path string, ours, java wire.Response) {
	a, s := layout.Find(ours)
	b, _ := layout.Find(java)
	diffStructs(found, path, s, a, b)
}

func diffStructs(found map[string]string, path string, s *layout.Struct, ours, java reflect.Value) {
	for _, f := range s.Fields {
		path, a, b := path+"."+f.GoName, f.Get(ours), f.Get(java)
		switch {
		case f.GoName == "ErrorMessage":
		case f.IsNull(ours) != f.IsNull(java):
			found[path] = fmt.Sprintf("null is %t, in Java %t", f.IsNull(ours), f.IsNull(java))
		case f.Child == nil:
			if fmt.Sprint(a) != fmt.Sprint(b) {
				found[path] = fmt.Sprintf("%v, in Java %v", a, b)
			}
		case !f.Array:
			diffStructs(found, path, f.Child, a, b)
		case a.Len() != b.Len():
			found[path] = fmt.Sprintf("%d entries, in Java %d", a.Len(), b.Len())
		default:
			theirs := sortedEntries(b)
			for k, entry := range sortedEntries(a) {
				diffStructs(found, path, f.Child, entry, theirs[k])
			}
		}
	}
}

// sortedEntries undoes the order of the hash maps that Java passes some entries through.
func sortedEntries(list reflect.Value) (entries []reflect.Value) {
	for k := range list.Len() {
		entries = append(entries, list.Index(k))
	}
	slices.SortStableFunc(entries, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return entries
}
