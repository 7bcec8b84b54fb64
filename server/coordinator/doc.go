// Package coordinator is the broker's side of consumer groups: classic groups, KIP-848 groups and
// committed offsets, with the rules and error codes of Apache Kafka.
//
// A [Coordinator] is a pure state machine. It has no I/O, goroutine or clock: its owner passes in
// each request and the time, and calls [Coordinator.Tick] at [Coordinator.Deadline]. The same seed
// and the same calls give the same answers, in the same order.
//
// It keeps no part of a request, and no part of a response is shared with it.
//
// docs/coordinator.md has a whole loop, the limits, and the differences from Kafka.
package coordinator
