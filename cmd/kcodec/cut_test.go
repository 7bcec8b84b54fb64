package main

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/cmd/kcodec/internal/frame"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/kmsg"
	"github.com/kcodec/kcodec/wire"
)

// captured writes requests and responses, which alternate, as tshark does: in packets of at most mss
// bytes, of which it has the first snap.
func captured(form string, frames [][]byte, mss, snap int) string {
	out := "Follow: tcp," + form + "\n"
	var offsets [2]int
	for k, frame := range frames {
		indent := strings.Repeat("\t", k%2)
		for packet := range slices.Chunk(frame, mss) {
			packet = packet[:min(snap, len(packet))]
			if form == "raw" {
				out += indent + hex.EncodeToString(packet) + "\n"
				continue
			}
			for row := range slices.Chunk(packet, 16) {
				out += fmt.Sprintf("%s%08X  % x\n", indent, offsets[k%2], row)
				offsets[k%2] += len(row)
			}
		}
	}
	return out
}

func exchange(id int32, req wire.Request, resp wire.Response, version int16) [][]byte {
	return [][]byte{withID(id, requestFrame(req, version)), must(kcodec.AppendResponse(nil, &header.Response{CorrelationID: id}, resp, version))}
}

func TestASnapLengthLosesNoFrameThatStartsAPacket(t *testing.T) {
	produce, fetched := kmsg.NewProduceRequest(), kmsg.NewFetchResponse()
	produce.Acks, kmsg.Add(&kmsg.Add(&produce.TopicData).PartitionData).Records = 1, batchOf(bytes.Repeat([]byte("v"), 100))
	kmsg.Add(&kmsg.Add(&fetched.Responses).Partitions).Records = batchOf(bytes.Repeat([]byte("v"), 200))
	beat, beaten := kmsg.NewHeartbeatRequest(), kmsg.NewHeartbeatResponse()
	frames := slices.Concat(
		exchange(101, produce, kmsg.NewProduceResponse(), 7), exchange(102, beat, beaten, 0), exchange(100, kmsg.NewFetchRequest(), fetched, 4),
		exchange(103, beat, beaten, 0), exchange(104, beat, beaten, 0), exchange(105, kmsg.NewFetchRequest(), fetched, 4))

	for _, form := range []string{"raw", "hex"} {
		for _, mss := range []int{130, 1448} {
			for snap := 20; snap <= min(mss, 340); snap += 3 {
				r := command(t, captured(form, frames, mss, snap), "decode")
				lines, anyCut := slices.Collect(strings.Lines(r.stdout)), false
				if got := order(t, r); got != ">101 <101 >102 <102 >100 <100 >103 <103 >104 <104 >105 <105" {
					t.Fatalf("%s, packets of %d cut at %d: %s\n%s", form, mss, snap, got, r.stderr)
				}
				for k, frame := range frames {
					var got struct {
						Size   int
						CutOff bool
					}
					cut := min(len(frame), mss) > snap
					if err := json.Unmarshal([]byte(lines[k]), &got); err != nil || got.Size != len(frame) || got.CutOff != cut {
						t.Fatalf("%s, packets of %d cut at %d: %s", form, mss, snap, lines[k])
					}
					anyCut = anyCut || cut
				}
				if strings.Contains(r.stderr, "snap length") != anyCut || (r.code == 1) != anyCut {
					t.Fatalf("%s, packets of %d cut at %d: exit code %d, %s", form, mss, snap, r.code, r.stderr)
				}
			}
		}
	}
}

// An array of small numbers looks like the start of a frame at many places.
func TestWholeFramesAreNotTakenForCutOnes(t *testing.T) {
	numbers := slices.Repeat([]int32{32, 1, 2, 0, 4, 2, 4, 1}, 4)
	req, resp := kmsg.NewOffsetFetchRequest(), kmsg.NewMetadataResponse()
	req.AddTopic("t", wire.UUID{}, numbers...)
	kmsg.Add(&kmsg.Add(&resp.Topics).Partitions).ReplicaNodes = numbers
	frames := slices.Concat(exchange(1, kmsg.NewMetadataRequest(), resp, 1), exchange(2, req, kmsg.NewOffsetFetchResponse(), 1), exchange(3, kmsg.NewMetadataRequest(), resp, 1))
	want := command(t, captured("raw", frames, 1<<16, 1<<16), "decode")
	want.expect(t, 0, `"partitionIndexes":[32,1,2`)
	for _, form := range []string{"raw", "hex"} {
		for mss := 4; mss < 100; mss++ {
			if got := command(t, captured(form, frames, mss, mss), "decode"); got != want {
				t.Fatalf("%s, packets of %d: %+v", form, mss, got)
			}
		}
	}
}

func TestASnapLengthShowsNoSecret(t *testing.T) {
	token := []byte("\x00alice\x00" + password + password)
	handshake, after := &kmsg.SASLHandshakeRequest{Mechanism: "PLAIN"}, exchange(3, kmsg.NewHeartbeatRequest(), kmsg.NewHeartbeatResponse(), 0)
	for _, frames := range [][][]byte{
		slices.Concat(exchange(1, handshake, kmsg.NewSASLHandshakeResponse(), 0), [][]byte{sized(string(token)), sized(password)}, after),
		slices.Concat(exchange(1, handshake, kmsg.NewSASLHandshakeResponse(), 1),
			exchange(2, &kmsg.SASLAuthenticateRequest{AuthBytes: token}, &kmsg.SASLAuthenticateResponse{AuthBytes: token}, 2), after),
	} {
		for _, mss := range []int{24, 40, 1448} {
			for snap := frame.RequestHeadLen; snap < min(mss, 70); snap++ {
				if r := command(t, captured("raw", frames, mss, snap), "decode"); leaks(r) {
					t.Fatalf("packets of %d cut at %d:\n%s%s", mss, snap, r.stdout, r.stderr)
				}
			}
		}
	}
}
