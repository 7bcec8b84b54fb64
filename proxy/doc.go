// Package proxy finds what a Kafka proxy rewrites in any message: the names of topics, groups and
// transactions ([Names]), topic ids ([TopicIDs]), the addresses of brokers ([Endpoints]) and record
// sets ([RecordSets]). [Deny] refuses a part of a request, and [Clamp] keeps clients to the
// versions that package kmsg can read.
//
// The fields are found through the message's schema, by its keys "entityType" and "holds", so the
// same calls serve messages that you generate yourself. docs/proxy.md lists the values of "holds",
// and the fields that are left out.
//
// Each function takes a pointer to a generated message, or a struct that embeds one, and calls fn
// for each value in the order of the schema. It panics if it cannot reach the message, as in a
// wrapper that keeps it in a named field. fn may assign through its pointers, but must not keep them
// or change the message in another way. No other goroutine may use the message meanwhile. Only
// [Deny] and [MemberNames] allocate as a rule.
package proxy
