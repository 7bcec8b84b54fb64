package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/interop/internal/maven"
)

// Error codes are in no schema, so Java has to be asked for them.
//
//go:embed Codes.java
var codesProgram []byte

// An entry is an API key or an error code; the number of the other kind is 0.
type entry struct {
	Key, Code int
	Name      string
	Retriable bool
}

func (e entry) number() int { return e.Key + e.Code }

func (e entry) String() string {
	if e.Retriable {
		return e.Name + " (retriable)"
	}
	return e.Name
}

func (r *report) compareCodes(ctx context.Context, dir string, jars []string) error {
	out, err := askJava(ctx, jars)
	if err != nil {
		return err
	}
	kafka := json.NewDecoder(bytes.NewReader(out))
	for _, list := range []struct {
		kind, file string
		compared   *int
	}{
		{"API key", "api-keys.json", &r.keys},
		{"error code", "error-codes.json", &r.codes},
	} {
		var ours, theirs []entry
		data, err := os.ReadFile(filepath.Join(dir, "codes", list.file))
		if err != nil {
			return err
		}
		if err := json.Unmarshal(data, &ours); err != nil {
			return fmt.Errorf("%s: %w", list.file, err)
		}
		if err := kafka.Decode(&theirs); err != nil {
			return fmt.Errorf("reading Kafka's %ss: %w", list.kind, err)
		}
		*list.compared = len(theirs)
		r.compareEntries(list.kind, ours, theirs)
	}
	return nil
}

func (r *report) compareEntries(kind string, ours, theirs []entry) {
	// Kafka never takes a number back, so a shorter list is an earlier release's. What it says
	// otherwise about an entry has been changed since.
	if len(theirs) < len(ours) {
		r.note("%d %ss: from a later release", len(ours)-len(theirs), kind)
		r.earlier = true
	}
	changed := r.differ
	if r.earlier {
		changed = r.note
	}
	for _, want := range theirs {
		switch i := slices.IndexFunc(ours, func(e entry) bool { return e.number() == want.number() }); {
		case i < 0:
			r.differ("%s %d: %v is only in Kafka", kind, want.number(), want)
		case ours[i] != want:
			changed("%s %d: is %v, in Kafka %v", kind, want.number(), ours[i], want)
		}
	}
}

func askJava(ctx context.Context, jars []string) ([]byte, error) {
	logger, err := maven.Classpath(ctx, "org.slf4j:slf4j-nop:1.7.36")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "drift")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	source := filepath.Join(dir, "Codes.java")
	if err := os.WriteFile(source, codesProgram, 0o644); err != nil {
		return nil, err
	}
	classpath := strings.Join(append([]string{logger}, jars...), string(filepath.ListSeparator))
	cmd := exec.CommandContext(ctx, "java", "-XX:TieredStopAtLevel=1", "-cp", classpath, source)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("asking java for Kafka's codes: %w\n%s", err, &stderr)
	}
	return out, nil
}
