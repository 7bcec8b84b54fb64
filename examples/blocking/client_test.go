package blocking_test

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/examples/blocking"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
)

// answering returns a Client whose broker gives these answers on each connection, and then closes it.
func answering(t *testing.T, answers ...string) *blocking.Client {
	client := blocking.New(cluster.Config{Versions: cluster.Kafka09(), Dial: func(context.Context, string, string) (net.Conn, error) {
		client, broker := net.Pipe()
		go func() {
			defer broker.Close()
			requests := kcodec.NewReader(broker)
			for _, answer := range answers {
				if _, err := requests.Next(); err != nil {
					return
				}
				_, _ = broker.Write([]byte(answer)) // the client may hang up on a bad one
			}
		}()
		return client, nil
	}})
	t.Cleanup(client.Close)
	return client
}

// syncAnswer is a SyncGroup v0 response with an assignment of one byte.
func syncAnswer(correlationID, assignment string) string {
	return "\x00\x00\x00\x0b" + "\x00\x00\x00" + correlationID + "\x00\x00" + "\x00\x00\x00\x01" + assignment
}

func TestResponseOutlivesTheNextRequest(t *testing.T) {
	client := answering(t, syncAnswer("\x01", "a"), syncAnswer("\x02", "b"))
	var responses [2]kmsg.SyncGroupResponse
	for i := range responses {
		if err := client.Call(t.Context(), "broker", kmsg.NewSyncGroupRequest(), &responses[i]); err != nil {
			t.Fatal(err)
		}
	}
	if got := string(responses[0].Assignment) + string(responses[1].Assignment); got != "ab" {
		t.Errorf("the assignments are %q, want ab", got)
	}
}

func TestBadAnswers(t *testing.T) {
	for _, tt := range []struct {
		name, answer, want string
		retriable          bool
	}{
		{"to another request", syncAnswer("\x07", "a"), "request 7", false},
		{"from a web server", "HTTP/1.1 400 Bad Request\r\n\r\n", "HTTP", false},
		{"too short for its fields", "\x00\x00\x00\x05\x00\x00\x00\x01\x00", "ErrorCode", false},
		{"cut off", syncAnswer("\x01", ""), "EOF", true},
	} {
		err := answering(t, tt.answer).Call(t.Context(), "broker", kmsg.NewSyncGroupRequest(), kmsg.NewSyncGroupResponse())
		if err == nil || !strings.Contains(err.Error(), tt.want) || blocking.Retriable(err) != tt.retriable {
			t.Errorf("%s: error %v, want one with %q, retriable %t", tt.name, err, tt.want, tt.retriable)
		}
	}
}
