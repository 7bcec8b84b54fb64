// Package client is a Kafka consumer to import: it gives the state machines of package consumer their
// sockets, TLS, SASL and workers.
//
// [Consumer.Run] calls a handler with batches of records, and commits only what the handler has
// processed. The records point into the consumer's buffers, so they are valid until the handler
// returns, and reading them allocates nothing.
//
// [ShareConsumer.Run] does the same in a share group, where the handler accepts, releases or rejects
// each record.
//
// The manual is docs/client.md and docs/share-groups.md in the repository.
package client
