package msgjson_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/rand"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/guard"
	"github.com/kcodec/kcodec/internal/msgjson"
)

// awkward returns strings with every kind of character and of broken UTF-8, some longer than a chunk.
func awkward() []string {
	pieces := []string{"a", "seven b", `"`, `\`, "<&>", "é", "€", "😀", "\ufffd", "\u2028", "\u2029", "\u009b", "\u202e", "\U000e0041", "\xff", "\xe2\x82", "\x7f"}
	for c := range ' ' {
		pieces = append(pieces, string(c))
	}
	random := rand.New(rand.NewSource(1))
	all := append([]string{"", strings.Repeat("x", 200_000) + "é", strings.Repeat("€\n", 50_000)}, pieces...)
	for range 500 {
		var s strings.Builder
		for range random.Intn(12) {
			s.WriteString(pieces[random.Intn(len(pieces))])
		}
		all = append(all, s.String())
	}
	return all
}

func TestStringsAreThoseOfEncodingJSON(t *testing.T) {
	for _, s := range awkward() {
		var want bytes.Buffer
		e := json.NewEncoder(&want)
		e.SetEscapeHTML(false)
		if err := e.Encode([]string{s, s}); err != nil {
			t.Fatal(err)
		}
		var w msgjson.Writer
		w.Open('[')
		w.String(s)
		w.Text([]byte(s))
		w.Close(']')
		w.EndLine()
		if !bytes.Equal(w.Bytes(), want.Bytes()) {
			t.Fatalf("got %.200s, want %.200s", w.Bytes(), &want)
		}
	}
}

func TestEscapeInvisibleKeepsTheValue(t *testing.T) {
	for _, s := range awkward() {
		w := msgjson.Writer{EscapeInvisible: true}
		w.String(s)
		var got string
		if err := json.Unmarshal(w.Bytes(), &got); err != nil || got != string([]rune(s)) || bytes.ContainsAny(w.Bytes(), "\x1b\x7f\u009b\u202e\U000e0041") {
			t.Fatalf("%.200q is written as %.200q; error %v", s, w.Bytes(), err)
		}
	}
}

func TestBase64IsThatOfTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for n := range 200 {
		data := make([]byte, n)
		random.Read(data)
		for guarded := range guard.Sides(data) {
			var w msgjson.Writer
			w.Base64(guarded)
			if want := `"` + base64.StdEncoding.EncodeToString(data) + `"`; string(w.Bytes()) != want {
				t.Fatalf("got %s, want %s", w.Bytes(), want)
			}
		}
	}
}

type largestWrite struct {
	bytes.Buffer
	largest int
}

func (w *largestWrite) Write(p []byte) (int, error) {
	w.largest = max(w.largest, len(p))
	return w.Buffer.Write(p)
}

func TestLargeValuesAreStreamed(t *testing.T) {
	data := bytes.Repeat([]byte("seven b"), 200_000)
	var out largestWrite
	w := msgjson.Writer{Out: &out}
	w.Base64(data)
	w.Text(data)
	want := `"` + base64.StdEncoding.EncodeToString(data) + `","` + string(data) + `"`
	if err := w.Flush(); err != nil || out.String() != want || out.largest > 128<<10 {
		t.Errorf("error %v; %d bytes, want %d; the largest write has %d", err, out.Len(), len(want), out.largest)
	}
}

var errFull = errors.New("the disk is full")

// failsOnce recovers after its first write, as a disk can.
type failsOnce struct{ failed bool }

func (w *failsOnce) Write(p []byte) (int, error) {
	if !w.failed {
		w.failed = true
		return 0, errFull
	}
	return len(p), nil
}

func TestFlushReturnsAnEarlierError(t *testing.T) {
	w := msgjson.Writer{Out: new(failsOnce)}
	w.Base64(make([]byte, 1<<20))
	if err := w.Flush(); !errors.Is(err, errFull) {
		t.Errorf("error = %v, want %v", err, errFull)
	}
}
