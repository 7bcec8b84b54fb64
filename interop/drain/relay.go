package main

import (
	"io"
	"net"
	"time"
)

// startRelay passes connections on to a broker, and holds back each piece of a request for the delay. That
// adds the delay to every round trip, also of requests that are sent without waiting for earlier answers.
// It does not limit the bandwidth.
func startRelay(broker string, delay time.Duration) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(near, broker, delay)
		}
	}()
	return listener, nil
}

// A piece is what one read has brought from the consumer.
type piece struct {
	data []byte
	due  time.Time
}

// relay serves a connection until either side ends it. The consumer notices any failure, and reports it.
func relay(near net.Conn, broker string, delay time.Duration) {
	defer near.Close()
	far, err := net.Dial("tcp", broker)
	if err != nil {
		return
	}
	pieces := make(chan piece, 1024)
	defer close(pieces)
	go func() {
		defer far.Close()
		for p := range pieces {
			time.Sleep(time.Until(p.due))
			_, _ = far.Write(p.data)
		}
	}()
	go func() {
		defer near.Close()
		_, _ = io.Copy(near, far)
	}()
	for {
		data := make([]byte, 4096)
		n, err := near.Read(data)
		if err != nil {
			return
		}
		pieces <- piece{data: data[:n], due: time.Now().Add(delay)}
	}
}
