package dump

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/internal/textfile"
)

// sample ends in text that looks like hex, and holds the bar and the hash that dumps and comments use.
const sample = "\x00\x00\x00\x1a\x00\x12|a b#\xff\x00\x00\x00\x01cafe"

var sampleForms = map[string]string{
	"stream":          "0000001a00127c61206223ff0000000163616665\n",
	"upper case":      "0000001A 00127C61 206223FF 00000001 63616665",
	"wrapped oddly":   "0000001a00127c6\n1206223ff000000\n0163616665",
	"prefix once":     "0x0000001a00127c61206223ff0000000163616665",
	"Go":              "{0x0, 0x0, 0x0, 0x1a, 0x0, 0x12, 0x7c, 0x61, 0x20, 0x62, 0x23, 0xff, 0x0, 0x0, 0x0, 0x1, 0x63, 0x61, 0x66, 0X65}",
	"escapes":         `"\x00\x00\x00\x1a\x00\x12\x7c\x61\x20\x62\x23\xff\x00\x00\x00\x01\x63\x61\x66\x65"`,
	"colons":          "00:00:00:1a:00:12:7c:61:20:62:23:ff:00:00:00:01:63:61:66:65",
	"size first":      "0000001a 00 12 7c 61 20 62 23 ff\n00000001 63 61 66 65",
	"size first, gap": "0000001a  00 12   7c61 206223ff 00000001 63616665",
	"annotated":       "# a frame\n0000001a 00 12   # size, key\n7c61206223ff // odd\n00000001\u00a063616665\r\n",
	"xxd": "$ xxd frame.bin\n" +
		"00000000: 0000 001a 0012 7c61 2062 23ff 0000 0001  ......|a b#.....\n" +
		"00000010: 6361 6665                                cafe\n",
	"xxd -g1": "00000000: 00 00 00 1a 00 12 7c 61 20 62 23 ff 00 00 00 01  ......|a b#.....\r\n" +
		"00000010: 63 61 66 65                                      cafe\r\n",
	"xxd -g1 -c8": "00000000: 00 00 00 1a 00 12 7c 61  ......|a\n" +
		"00000008: 20 62 23 ff 00 00 00 01   b#.....\n" +
		"00000010: 63 61 66 65              cafe\n",
	"xxd, collapsed": "```\n00000000: 0000 001a 0012 7c61 2062 23ff 0000 0001 ......|a b#.....\n00000010: 6361 6665 cafe\n```",
	"hexdump -C": "00000000  00 00 00 1a 00 12 7c 61  20 62 23 ff 00 00 00 01  |......|a b#.....|\n" +
		"00000010  63 61 66 65                                       |cafe|\n00000014\n",
	"hexdump -C, collapsed": "00000000 00 00 00 1a 00 12 7c 61 20 62 23 ff 00 00 00 01 |......|a b#.....|\n00000010 63 61 66 65 |cafe|",
	"Wireshark, from the middle": "0040   00 00 00 1a 00 12 7c 61 20 62 23 ff 00 00 00 01   ......|a b#.....\n" +
		"0050   63 61 66 65                                       cafe\n",
	"Wireshark, no text": "0000   00 00 00 1a 00 12 7c 61 20 62 23 ff 00 00 00 01\n0010   63 61 66 65\n",
	"Wireshark, follow stream": "    00000000  00 00 00 1a 00 12 7c 61  20 62 23 ff 00 00 00 01   ......|a  b#.....\n" +
		"    00000010  63 61 66 65                                        cafe\n",
	"indented, but for the first line": "00000000  00 00 00 1a 00 12 7c 61  20 62 23 ff 00 00 00 01   ......|a  b#.....\n" +
		"    00000010  63 61 66 65                                        cafe\n",
	"indented fields": "0000001a\n\t0012 7c61206223ff\n\t00000001 63616665",
	"od -Ax -tx1":     "000000 00 00 00 1a 00 12 7c 61 20 62 23 ff 00 00 00 01\n000010 63 61 66 65\n000014\n",
	"two dumps": "00000000: 0000 001a 0012 7c61 2062 23ff 0000 0001  ......|a b#.....\n\n" +
		"00000000: 6361 6665                                cafe\n",
	"byte-order mark": "\ufeff0000001a00127c61206223ff0000000163616665",
}

func TestInputForms(t *testing.T) {
	for name, text := range sampleForms {
		if got, err := Parse(text, 100); string(got.Data) != sample {
			t.Errorf("%s: got %x, error %v; want %x", name, got.Data, err, sample)
		}
	}
}

const zeroRow = "00000000  00 00 00 00 00 00 00 00  00 00 00 00 00 00 00 00  |................|\n"

func TestSqueezedRows(t *testing.T) {
	got, err := parseHex(splitLines(zeroRow+"*\n00000040  07  |.|\n00000041\n"), 100)
	if want := append(make([]byte, 64), 7); !bytes.Equal(got.data, want) {
		t.Errorf("got %x, error %v; want %x", got.data, err, want)
	}
}

func TestBadHex(t *testing.T) {
	for text, want := range map[string]string{
		"00 12\n00 1g":                  `line 2: "g" is not a hex digit`,
		"00120":                         "line 1: the hex ends in half a byte",
		"00 1 2 00":                     "line 1: word 2 does not make whole bytes",
		"[0 0 0 26]":                    "line 1: word 1 does not make whole bytes",
		"0000000 0000 1a00 1200\n":      "use hexdump -C",
		"00000000: 64636261  abcd":      "in the order of the bytes",
		zeroRow + "00000020  01  |.|":   "line 2: the offset is 0x20, but the bytes so far end at 0x10",
		zeroRow + "*":                   "line 2: this line",
		zeroRow + "and so on":           "line 2: this line",
		zeroRow + "*\n7ffffffffffffff0": "line 3: the dump stands for more than 100 bytes",
	} {
		if got, err := parseHex(splitLines(text), 100); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %x, error %v; want %q", text, got.data, err, want)
		}
	}
}

// xxd writes what the tool of that name does.
func xxd(data []byte) string {
	var out strings.Builder
	for at := 0; at < len(data); at += 16 {
		row, digits := data[at:min(at+16, len(data))], ""
		for k := 0; k < len(row); k += 2 {
			digits += hex.EncodeToString(row[k:min(k+2, len(row))]) + " "
		}
		fmt.Fprintf(&out, "%08x: %-40s %s\n", at, digits, Printable(row))
	}
	return out.String()
}

// FuzzHex reads any text without a panic and within the limit, and reads back each form of any bytes.
func FuzzHex(f *testing.F) {
	for _, text := range sampleForms {
		f.Add([]byte(text))
	}
	f.Add([]byte(zeroRow + "*\n00000040\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 1 << 12
		_, _ = Parse(string(data), limit)
		if got, _ := parseHex(splitLines(string(textfile.UTF8(data))), limit); len(got.data) > limit+len(data) {
			t.Fatalf("%d bytes from %d of text", len(got.data), len(data))
		}
		for _, text := range []string{hex.EncodeToString(data), fmt.Sprintf("% #x", data), fmt.Sprintf("% X", data), hex.Dump(data), xxd(data)} {
			if got, err := parseHex(splitLines(text), limit); err != nil || !bytes.Equal(got.data, data) {
				t.Fatalf("%s\ngives %x, error %v; want %x", text, got.data, err, data)
			}
		}
	})
}
