package blocking_test

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"

	"github.com/kcodec/kcodec/examples/blocking"
	"github.com/kcodec/kcodec/examples/consumer/cluster"
	"github.com/kcodec/kcodec/kmsg"
)

// A plain listener of Kafka hangs up on a TLS handshake, which crypto/tls reports as a bare EOF.
func TestTLSToAPlainListenerIsExplained(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if socket, err := listener.Accept(); err == nil {
			_, _ = socket.Read(make([]byte, 4))
			_ = socket.Close()
		}
	}()
	client := blocking.New(cluster.Config{Dial: new(tls.Dialer).DialContext})
	defer client.Close()
	_, err = client.Version(t.Context(), listener.Addr().String(), kmsg.KeyMetadata, nil)
	if !blocking.Retriable(err) || !strings.Contains(err.Error(), "may not use TLS") {
		t.Errorf("got %v, want a retriable error with a hint", err)
	}
}
