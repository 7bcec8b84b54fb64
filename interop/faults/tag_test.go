//go:build !synctests

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// TestMain runs the tests again with the build tag synctests. Without it, franz-go waits for the network
// while it holds a sync.Mutex, and the clock of a synctest bubble stands still for ever.
func TestMain(*testing.M) {
	if err := runWithTag(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func runWithTag() error {
	dir, err := os.MkdirTemp("", "faults")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "faults.test")
	if err := run("go", "test", "-tags", "synctests", "-vet=off", "-c", "-o", program); err != nil {
		return err
	}
	return run(program, os.Args[1:]...)
}

func run(name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
