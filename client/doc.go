// Package client is a Kafka consumer to import: it gives the state machines of package consumer their
// sockets, TLS, SASL and workers.
//
// [Consumer.Run] calls a handler with batches of records, and commits only what the handler has
// processed. The records point into the consumer's buffers, so they are valid until the handler
// returns, and reading them allocates nothing.
//
// The manual is docs/client.md in the repository.
package client
