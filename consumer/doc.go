// Package consumer holds the protocol state that every Kafka consumer needs, as small pieces that
// fill requests and digest responses. Each is usable alone. None opens a socket, starts a
// goroutine or reads a clock: the caller sends the requests, and decides when.
//
// No piece may be used by two goroutines at once. Once warm, only a classic rebalance allocates.
package consumer
