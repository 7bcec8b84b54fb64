package brokers

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
)

// A javaProgram is a running program from testdata.
type javaProgram struct {
	t     *testing.T
	stdin io.Writer
	kill  func()
	wait  func() error

	mu    sync.Mutex
	lines []string
}

// runJava runs testdata/<name>.java to its end, and returns the lines that it has printed.
func (k *kafka) runJava(t *testing.T, name string, args ...string) []string {
	t.Helper()
	p := k.startJava(t, name, args...)
	p.Wait()
	return p.Values()
}

// startJava starts testdata/<name>.java, with the broker's release on its class path. The program
// is killed when the test ends, and its standard error is shown if the test has failed.
func (k *kafka) startJava(t *testing.T, name string, args ...string) *javaProgram {
	t.Helper()
	classes, err := k.compile(name)
	grouptest.Check(t, err)
	ctx, kill := context.WithCancel(context.Background())
	t.Cleanup(kill)
	// Of two class paths, the last counts.
	cmd := k.Java(ctx, append([]string{"-cp", classes + string(os.PathListSeparator) + k.classpath, name}, args...)...)
	var log strings.Builder
	cmd.Stderr = &log
	stdin, err := cmd.StdinPipe()
	grouptest.Check(t, err)
	stdout, err := cmd.StdoutPipe()
	grouptest.Check(t, err)
	grouptest.Check(t, cmd.Start())

	p := &javaProgram{t: t, stdin: stdin, kill: kill}
	p.wait = sync.OnceValue(func() error {
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			p.mu.Lock()
			p.lines = append(p.lines, lines.Text())
			p.mu.Unlock()
		}
		return cmd.Wait()
	})
	go func() { _ = p.wait() }() // Wait reports the error
	t.Cleanup(func() {
		kill()
		if err := p.wait(); t.Failed() {
			t.Logf("%s %q ended with %v, and logged:\n%s", name, args, err, &log)
		}
	})
	return p
}

// compile compiles a program once for each broker, and returns the folder of its classes.
func (k *kafka) compile(name string) (string, error) {
	classes := filepath.Join(k.dir, "classes", name)
	once, _ := k.compiled.LoadOrStore(name, sync.OnceValue(func() error {
		if err := os.MkdirAll(classes, 0o700); err != nil {
			return err
		}
		javac := exec.Command(filepath.Join(filepath.Dir(k.java), "javac"), "-J-XX:TieredStopAtLevel=1",
			"-proc:none", "-cp", k.classpath, "-d", classes, filepath.Join("testdata", name+".java"))
		if out, err := javac.CombinedOutput(); err != nil {
			return fmt.Errorf("javac: %w\n%s", err, out)
		}
		return nil
	}))
	return classes, once.(func() error)()
}

// Values returns the lines that the program has printed so far.
func (p *javaProgram) Values() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.lines)
}

// Stop writes a line to the program's standard input, which asks it to end, and waits for that.
func (p *javaProgram) Stop() {
	p.t.Helper()
	_, err := io.WriteString(p.stdin, "\n")
	grouptest.Check(p.t, err)
	p.Wait()
}

// Wait waits for the program to end, and fails the test unless it exits with 0.
func (p *javaProgram) Wait() {
	p.t.Helper()
	defer context.AfterFunc(grouptest.Context(p.t), p.kill)()
	grouptest.Check(p.t, p.wait())
}
