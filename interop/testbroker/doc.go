// Package testbroker runs real clients against examples/broker: Java's, franz-go, sarama and
// librdkafka. Its tests need kcat on the PATH, and what package oracle needs.
package testbroker
