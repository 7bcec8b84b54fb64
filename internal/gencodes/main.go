// Command gencodes turns the API keys and error codes of schemas/codes into the name tables of
// package wire and the constants of package kmsg. It runs as part of go generate ./...
package main

//go:generate go run . -root ../..

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	root := flag.String("root", ".", "the `folder` of the module")
	flag.Parse()
	if err := run(*root); err != nil {
		fmt.Fprintln(os.Stderr, "gencodes:", err)
		os.Exit(1)
	}
}

func run(root string) error {
	files, err := generate(root)
	if err != nil {
		return err
	}
	for name, src := range files {
		if err := os.WriteFile(filepath.Join(root, name), src, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// generate returns the output files, by their paths within the module.
func generate(root string) (map[string][]byte, error) {
	keys, err := load[apiKey](filepath.Join(root, "schemas/codes/api-keys.json"), 0)
	if err != nil {
		return nil, err
	}
	codes, err := load[errorCode](filepath.Join(root, "schemas/codes/error-codes.json"), firstErrorCode)
	if err != nil {
		return nil, err
	}
	return emit(keys, codes)
}
