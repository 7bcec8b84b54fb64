// Package modelcheck sends the same seeded random requests to kafkatest and to a real broker, and compares
// the responses: Produce, Fetch and its sessions, ListOffsets, OffsetForLeaderEpoch, Metadata and the requests
// that change topics, wrong ones included. Groups are compared in the tests of their coordinator.
//
// It needs what package brokers needs, and runs only when asked to:
//
//	go -C interop test ./modelcheck -seeds 20
package modelcheck
