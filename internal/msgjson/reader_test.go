package msgjson_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/kcodec/kcodec/internal/msgjson"
	"github.com/kcodec/kcodec/wire"
)

func readerOf(text string) *msgjson.Reader {
	r := new(msgjson.Reader)
	r.Reset([]byte(text))
	return r
}

// agreeWithEncodingJSON compares what is accepted as JSON, as a string and as an integer.
func agreeWithEncodingJSON(t *testing.T, text string) {
	t.Helper()
	valid := json.Valid([]byte(text)) && utf8.ValidString(text)
	r := readerOf(text)
	r.Skip()
	if got := r.AtEnd() && r.Err() == nil; got != valid {
		t.Fatalf("%q: accepted = %v, want %v; error %v", text, got, valid, r.Err())
	}
	if !valid || strings.TrimSpace(text) == "null" {
		return
	}

	var wantText string
	err := json.Unmarshal([]byte(text), &wantText)
	r = readerOf(text)
	if got := r.Text(); string(got) != wantText || (r.Err() == nil) != (err == nil) {
		t.Fatalf("%q: Text = %q, %v; want %q, %v", text, got, r.Err(), wantText, err)
	}

	var wantInt int64
	err = json.Unmarshal([]byte(text), &wantInt)
	r = readerOf(text)
	if got := r.Int(wire.TypeInt64); got != wantInt || (r.Err() == nil) != (err == nil) {
		t.Fatalf("%q: Int = %d, %v; want %d, %v", text, got, r.Err(), wantInt, err)
	}
}

var (
	tokens = []string{
		"{", "}", "[", "]", ",", ":", `"a"`, `"a":`, " ", "\r\n\t", "          ", "\x00", "null", "true", "false", "nul",
		"0", "1", "-", "+", ".", "e", "E", "922337203685477580", "7", "8", "9", "18446744073709551616",
	}
	stringParts = []string{
		"a", "eight ch", `"`, `\`, `\"`, `\\`, `\/`, `\b\f\n\r\t`, `\x`, `\u`, "00e9", `\u0000`, `\ud83d`, `\uDE00`,
		"é", "😀", "\ufffd", "\xff", "\xe2\x82", "\x7f", "\n",
	}
)

func TestReaderAgreesWithEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	join := func(parts []string) string {
		var s strings.Builder
		for range random.Intn(7) {
			s.WriteString(parts[random.Intn(len(parts))])
		}
		return s.String()
	}
	for range 30_000 {
		agreeWithEncodingJSON(t, join(tokens))
		agreeWithEncodingJSON(t, `"`+join(stringParts)+`"`)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(`{"a": [1, -2.5e+3, true, null, "\ud83d\ude00\n"]}`)
	f.Fuzz(func(t *testing.T, text string) {
		isMarked := strings.HasPrefix(text, "\ufeff") || strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
		if !isMarked && strings.Count(text, "[")+strings.Count(text, "{") < 200 {
			agreeWithEncodingJSON(t, text)
		}
	})
}

func TestEveryPrefixEndsEarly(t *testing.T) {
	const text = `{"a" : [-1.5e+3, true, false, null, "é\u00e9\n", {}]}`
	for n := range len(text) {
		r := readerOf(text[:n])
		r.Skip()
		if r.Err() == nil || !errors.Is(r.Err(), wire.ErrTruncated) {
			t.Errorf("%q: error = %v, want %v", text[:n], r.Err(), wire.ErrTruncated)
		}
	}
}

func TestIntegersFitTheirTypeExactly(t *testing.T) {
	for kind, ends := range map[wire.Type][2]int64{
		wire.TypeInt8: {-128, 127}, wire.TypeInt16: {-32768, 32767}, wire.TypeUint16: {0, 65535},
		wire.TypeInt32: {-2147483648, 2147483647}, wire.TypeUint32: {0, 4294967295},
	} {
		for n, fits := range map[int64]bool{ends[0] - 1: false, ends[0]: true, ends[1]: true, ends[1] + 1: false} {
			r := readerOf(strconv.FormatInt(n, 10))
			if got := r.Int(kind); (r.Err() == nil) != fits || fits && got != n {
				t.Errorf("%d as type %d = %d, %v", n, kind, got, r.Err())
			}
		}
	}
	for _, text := range []string{"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809", "-0"} {
		agreeWithEncodingJSON(t, text)
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	r := readerOf(strings.Repeat("[", 1<<20))
	r.Skip()
	if r.Err() == nil || !errors.Is(r.Err(), wire.ErrTooLarge) {
		t.Errorf("error = %v, want %v", r.Err(), wire.ErrTooLarge)
	}
}

func TestCharacterClassesAreThoseOfPackageUnicode(t *testing.T) {
	for r := range rune(0x20000) {
		if got, want := msgjson.Invisible(r), unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp); got != want {
			t.Fatalf("Invisible(%U) = %v", r, got)
		}
	}
	isBinary := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\t\n\r", r) }
	for _, s := range awkward() {
		for _, data := range [][]byte{[]byte(s), []byte("twelve bytes" + s + "and ten more")} {
			if got, want := msgjson.IsText(data), utf8.Valid(data) && !bytes.ContainsFunc(data, isBinary); got != want {
				t.Fatalf("IsText(%.200q) = %v", data, got)
			}
		}
	}
}
