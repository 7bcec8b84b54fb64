// Package testbroker runs real clients against package kafkatest and its command, examples/broker:
// Java's, franz-go, sarama and librdkafka. Its tests need kcat on the PATH, and what package oracle needs.
package testbroker
