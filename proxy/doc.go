// Package proxy has what a Kafka gateway needs, apart from sockets.
//
// A [Session] is one client's connection: frames go in, and frames come out. It replaces the brokers'
// addresses, and applies a [Policy], which decides as Kafka's ACLs do, renames, and edits records.
//
// Its pieces serve a proxy that needs something else. They find the names of topics, groups and
// transactions ([Names]), topic ids ([TopicIDs]), the addresses of brokers ([Endpoints]) and record
// sets ([RecordSets]) in any message. [Deny] refuses a part of a request, and [Clamp] keeps clients
// to the versions that package kmsg can read.
//
// The pieces find fields through the message's schema, by its keys "entityType" and "holds", so they
// also serve messages that you generate yourself. docs/proxy.md lists the values of "holds".
//
// Each piece takes a pointer to a generated message, or a struct that embeds one, and calls fn
// for each value in the order of the schema. It panics if it cannot reach the message, as in a
// wrapper that keeps it in a named field. fn may assign through its pointers, but must not keep them
// or change the message in another way. No other goroutine may use the message meanwhile. Only
// [Deny] and [MemberNames] allocate as a rule.
package proxy
