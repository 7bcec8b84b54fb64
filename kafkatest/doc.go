// Package kafkatest is a Kafka cluster for tests, which tells a consumer whether it loses records.
// It works with any client.
//
// [NewCluster] starts brokers in memory. A client reaches them through [Cluster.Dial], or over TCP
// after [Cluster.Listen]. With Dial the cluster also works under [testing/synctest], where a minute
// of timeouts takes milliseconds: make the cluster and the clients inside the bubble.
//
// Each fault is a call, such as [Cluster.Kill] or [Cluster.Truncate], and [Cluster.RunFaults] makes
// them at random from a seed. The test tells a [Ledger] what its handler has processed, and gets a
// [Report] of the records that were skipped, repeated or committed too early.
//
// The cluster has classic and KIP-848 groups, fetch sessions, leader epochs, and plain and idempotent
// producers. It has no transaction coordinator, share groups, compaction, authentication or quotas.
// Every broker has a replica of every partition, replication takes no time, and all records stay in memory.
//
// Brokers are numbered from 0. All methods are safe for concurrent use, and copy the bytes that they keep.
package kafkatest
