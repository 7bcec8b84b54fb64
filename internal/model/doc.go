// Package model is a Kafka cluster as a pure state machine: it has no I/O, no goroutine and no real
// clock, and all that it does follows from its seed and its inputs. Package kafkatest puts
// connections and a clock around it, and the consumer's simulation drives it directly.
//
// A driver makes a [Clock] and a [Cluster], and then does three things:
//
//   - It moves the Clock, which runs long polls, the coordinator's timers and the driver's own.
//   - It carries bytes: [Broker.Accept] opens a connection, [Conn.Write] delivers a request, and
//     the [Peer] gets the responses.
//   - It changes the cluster by calls, such as [Partition.Write], [Partition.Elect] and [Broker.Kill].
//     A [Storm] makes such calls at random, and a [Ledger] judges what a group has processed.
//
// Every broker has a replica of every partition, and replication takes no time. One broker
// coordinates all groups. Within those bounds, a request is answered as Kafka 4 answers it.
package model
