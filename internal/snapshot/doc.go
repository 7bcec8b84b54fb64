// Package snapshot holds what each generation of the generator made of the schemas in this folder
// (less the keys that it did not know). Users keep such code, so it must work with every later
// package impl.
//
// Never generate a snapshot again. When the generator begins to call other helpers, add one:
//
//	go run ../../gen -in schemas -out v3 -package v3
//	go run ../../gen -in schemas -out v3tables -package v3tables -tables
//
// A test in package apicheck fails if no snapshot calls one of the helpers.
package snapshot
