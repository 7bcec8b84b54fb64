// Package oracle holds kcodec against Apache Kafka's own Java classes. It compiles the small
// program in the java folder against a release from Maven, runs it, and puts questions to it.
// It needs mvn, and javac and java 17 or later, on the PATH.
//
// The checks are exported because they serve any generated package: one test runs them from a
// temporary module, on code generated from all of Kafka's schemas.
package oracle

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kcodec/kcodec/wire"
)

//go:embed java/*.java
var sources embed.FS

// An Oracle is a running Java process. It serves one goroutine at a time.
type Oracle struct {
	release string
	dir     string
	cmd     *exec.Cmd
	stdin   io.Closer
	enc     *json.Encoder
	dec     *json.Decoder

	decoder wire.Decoder // for our side of each check
}

// Start compiles and starts the oracle on a release of Kafka. It ends with Close, or when this
// process does.
func Start(ctx context.Context, release string) (o *Oracle, err error) {
	classpath, err := Classpath(ctx, release)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "oracle")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			os.RemoveAll(dir)
		}
	}()
	if err := compile(ctx, dir, classpath); err != nil {
		return nil, err
	}

	cmd := exec.CommandContext(ctx, "java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Xlog:disable", "-cp", dir+string(filepath.ListSeparator)+classpath, "Oracle")
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	o = &Oracle{release: release, dir: dir, cmd: cmd, stdin: stdin, enc: json.NewEncoder(stdin), dec: json.NewDecoder(stdout)}
	o.dec.UseNumber()
	return o, nil
}

func compile(ctx context.Context, dir, classpath string) error {
	if err := os.CopyFS(dir, sources); err != nil {
		return err
	}
	files, err := filepath.Glob(filepath.Join(dir, "java", "*.java"))
	if err != nil {
		return err
	}
	args := append([]string{"-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", classpath, "-d", dir}, files...)
	if out, err := exec.CommandContext(ctx, "javac", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("compiling the oracle: %w\n%s", err, out)
	}
	return nil
}

// Close ends the Java process and removes its files.
func (o *Oracle) Close() error {
	return errors.Join(o.stdin.Close(), o.cmd.Wait(), os.RemoveAll(o.dir))
}

type question struct {
	Op      string `json:"op"`
	Message string `json:"message,omitempty"`
	Version int16  `json:"version"`
	Seed    uint64 `json:"seed,omitempty"`
	Value   object `json:"value,omitempty"`
	Bytes   []byte `json:"bytes,omitempty"`
	Batch   *Batch `json:"batch,omitempty"`

	Key  wire.APIKey    `json:"key,omitempty"`
	Code wire.ErrorCode `json:"code,omitempty"`
}

type answer struct {
	Refused  string // the exception, if Kafka's code threw one
	Min, Max int16
	Message  string
	Version  int16
	Value    object
	Bytes    []byte
	Rest     int
	Batches  []Batch
}

// ask fails only if the oracle does: Kafka's refusal is an answer.
func (o *Oracle) ask(q question) (a answer, err error) {
	if err = o.enc.Encode(q); err == nil {
		err = o.dec.Decode(&a)
	}
	if err != nil {
		return a, fmt.Errorf("the oracle stopped, asked %q about %s v%d: %w", q.Op, q.Message, q.Version, err)
	}
	return a, nil
}

// Versions returns the release's versions of a message in rising order, unstable ones included.
// There are none if the release lacks the message.
func (o *Oracle) Versions(message string) ([]int16, error) {
	a, err := o.ask(question{Op: "versions", Message: message})
	if err != nil {
		return nil, err
	}
	var versions []int16
	for v := a.Min; v <= a.Max; v++ {
		versions = append(versions, v)
	}
	return versions, nil
}

// A MetadataRecord is what Kafka makes of the value of a record in KRaft's log.
type MetadataRecord struct {
	Refused string // the exception, if it threw one
	Message string
	Version int16
	Bytes   []byte // the value, written again
}

// MetadataRecord has Java's MetadataRecordSerde read a value, and write it again.
func (o *Oracle) MetadataRecord(value []byte) (MetadataRecord, error) {
	a, err := o.ask(question{Op: "metadataRecord", Bytes: value})
	return MetadataRecord{a.Refused, a.Message, a.Version, a.Bytes}, err
}

// ErrorResponse returns what Java's getErrorResponse answers to req, or nil if it answers nothing.
// If Java throws, or cannot encode its own answer, thrown has the exception.
func (o *Oracle) ErrorResponse(req wire.Request, version int16, code wire.ErrorCode) (resp wire.Response, thrown string, err error) {
	body, err := req.AppendTo(nil, version)
	if err != nil {
		return nil, "", err
	}
	resp = req.NewResponse()
	a, err := o.ask(question{Op: "refuse", Message: resp.Schema().Name, Version: version, Bytes: body, Key: req.APIKey(), Code: code})
	if err != nil || a.Bytes == nil {
		return nil, a.Refused, err
	}
	_, err = resp.Decode(nil, a.Bytes, version)
	return resp, "", err
}
