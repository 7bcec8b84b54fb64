// Package sim tests consumer.Core against the cluster of package model, on a virtual clock and without sockets.
//
// Core's seven laws are checked in every world, whatever drives it: the seeded storms, the transcripts in
// testdata, and the cases in the files that are named after the laws.
package sim
