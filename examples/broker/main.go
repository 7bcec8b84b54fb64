// Command broker is a Kafka broker of one node that keeps topics, offsets and classic groups in
// memory. It has no transactions, retention or authentication.
package main

import (
	"errors"
	"flag"
	"io"
	"log"
	"net"

	"github.com/kcodec/kcodec"
	"github.com/kcodec/kcodec/header"
	"github.com/kcodec/kcodec/server"
	"github.com/kcodec/kcodec/wire"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:9092", "the `host:port` that clients connect to")
	flag.Parse()
	l, err := net.Listen("tcp", *listen)
	if err == nil {
		log.Println("serving on", l.Addr())
		err = newBroker().accept(l)
	}
	log.Fatal(err)
}

func (b *broker) accept(l net.Listener) error {
	for {
		conn, err := l.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			if err := b.serve(conn); !errors.Is(err, io.EOF) && !errors.As(err, new(*net.OpError)) {
				log.Printf("closing the connection from %v: %v", conn.RemoteAddr(), err)
			}
		}()
	}
}

// serve answers the requests of one connection, in order.
func (b *broker) serve(conn net.Conn) error {
	d, h, out := new(wire.Decoder), new(header.Request), []byte(nil)
	for frames := kcodec.NewReader(conn); ; {
		frame, err := frames.Next()
		if err != nil {
			return err
		}
		resp, err := b.answer(d, frame, h, conn.LocalAddr().(*net.TCPAddr))
		if resp != nil {
			server.Fit(resp, h.APIVersion)
			out, err = kcodec.AppendResponse(out[:0], &header.Response{CorrelationID: h.CorrelationID}, resp, h.APIVersion)
			if err == nil {
				_, err = conn.Write(out)
			}
		}
		if err != nil {
			return err
		}
	}
}
