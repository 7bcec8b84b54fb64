// Package consumer is the client's side of Kafka's consumer protocol, without I/O. Nothing in it opens
// a socket, starts a goroutine or reads a clock.
//
// To consume records, import package client, which adds the sockets. To bring your own, start with
// [Core], which is a whole consumer; docs/consumer.md has a driver to paste. [ShareCore] is the same
// for share groups.
//
// For a client of another shape, the pieces fill requests and digest responses, and each is usable
// alone: [Subscription] and [Leader] for classic groups, [HeartbeatMember] for KIP-848,
// [FetchSession], [ShareMember] and [ShareSession] for share groups, and [ActionFor] for error codes.
//
// No value may be used by two goroutines at once.
package consumer
