// Package differential compares kcodec with franz-go's kmsg, over every message and version that
// both have. Where the two differ, Kafka's Java classes decide, so its tests need what package
// oracle needs.
package differential
