package brokers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// quickJVM favours a fast start and a small footprint over peak speed.
var quickJVM = []string{
	"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
	"-Djava.net.preferIPv4Stack=true", "-Djava.awt.headless=true",
}

// A jvm is a Java process whose output goes to a file.
type jvm struct {
	name   string
	log    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// startJVM runs a main class of the broker's release.
func (b *Broker) startJVM(name string, args ...string) (*jvm, error) {
	j := &jvm{name: name, log: filepath.Join(b.dir, name+".log"), exited: make(chan struct{})}
	log, err := os.Create(j.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	j.cmd = b.Java(context.Background(), args...)
	j.cmd.Stdout, j.cmd.Stderr = log, log
	if err := j.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = j.cmd.Wait() // the status is in ProcessState
		close(j.exited)
	}()
	b.jvms = append(b.jvms, j)
	return j, nil
}

// await returns once the process has logged a line that matches.
func (j *jvm) await(ctx context.Context, line *regexp.Regexp) error {
	for {
		log, err := os.ReadFile(j.log)
		if err != nil || line.Match(log) {
			return err
		}
		select {
		case <-j.exited:
			return fmt.Errorf("%s ended with %v", j.name, j.cmd.ProcessState)
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", j.name, ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// stop kills the process: its data is thrown away, so a clean shutdown would only cost time.
func (j *jvm) stop() {
	_ = j.cmd.Process.Kill() // fails only if it has ended
	<-j.exited
}

// tail returns the last lines of the log.
func (j *jvm) tail(n int) string {
	log, err := os.ReadFile(j.log)
	if err != nil {
		return err.Error()
	}
	lines := strings.SplitAfter(string(log), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "")
}
