// Package header holds the headers that come before each request and response, and tells which
// version of a header goes with which version of a message.
//
// [Request] and [Response] are wire.Messages whose versions are header versions. The functions of
// package kcodec pick those for you.
package header

//go:generate go run ../gen -in ../schemas/header -out . -package header
