// Package sim tests consumer.Core against the cluster of package model, on a virtual clock and without sockets.
// Seeded random faults look for lost records, and the transcripts in testdata show the rules one by one.
package sim
