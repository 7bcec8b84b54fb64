package main

import (
	"os"
	"testing"
)

func TestPageIsFresh(t *testing.T) {
	want, err := page("../../schemas")
	if err != nil {
		t.Fatal(err)
	}
	if committed, err := os.ReadFile("../../docs/apis.md"); err != nil || string(committed) != want {
		t.Errorf("docs/apis.md is stale; run go generate ./... (%v)", err)
	}
}
