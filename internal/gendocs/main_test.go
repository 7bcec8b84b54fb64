package main

import (
	"os"
	"testing"
)

func TestPageIsFresh(t *testing.T) {
	if committed, err := os.ReadFile("../../docs/apis.md"); err != nil || string(committed) != page() {
		t.Errorf("docs/apis.md is stale; run go generate ./... (%v)", err)
	}
}
