package kjson_test

import (
	"fmt"
	"hash/crc32"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/msgtest"
	"github.com/kcodec/kcodec/kjson"
	"github.com/kcodec/kcodec/wire"
)

// The first release wrote stored.txt, from random values of each message at its oldest and newest
// version. A line has the name, the version, the CRC-32 of the encoded message, and the JSON.
// Never write the file again: it stands for what users have stored.
func TestStoredJSONOpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/stored.txt")
	if err != nil {
		t.Fatal(err)
	}
	messages := map[string]wire.Message{}
	for _, m := range msgtest.All() {
		messages[m.Schema().Name] = m
	}
	for line := range strings.Lines(string(stored)) {
		words := strings.SplitN(line, " ", 4)
		m := messages[words[0]]
		version, _ := strconv.Atoi(words[1])
		if err := kjson.Unmarshal([]byte(words[3]), m, int16(version)); err != nil {
			t.Error(err)
		} else if b, err := m.AppendTo(nil, int16(version)); fmt.Sprintf("%08x", crc32.ChecksumIEEE(b)) != words[2] {
			t.Errorf("%s v%d has other bytes than were stored: %x, error %v", words[0], version, b, err)
		}
	}
}
