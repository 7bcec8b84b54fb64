package brokers

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kcodec/kcodec/examples/consumer/grouptest"
)

// testGroupWithJava shares a group with the KafkaConsumer of the broker's own release.
func testGroupWithJava(t *testing.T, k *kafka) {
	classes := t.TempDir()
	javac := exec.CommandContext(t.Context(), filepath.Join(filepath.Dir(k.java), "javac"),
		"-proc:none", "-cp", k.classpath, "-d", classes, filepath.Join("testdata", "Peer.java"))
	if out, err := javac.CombinedOutput(); err != nil {
		t.Fatalf("javac: %v\n%s", err, out)
	}
	grouptest.RunWithPeer(t, k.brokers, func(t *testing.T, f *grouptest.Fixture) grouptest.Peer {
		ctx, kill := context.WithCancel(context.Background())
		t.Cleanup(kill)
		// Of two class paths, the last counts.
		cmd := k.Java(ctx, "-cp", classes+string(os.PathListSeparator)+k.classpath, "Peer", k.Addr, f.Group, f.Topic)
		return startJavaPeer(t, cmd, kill)
	})
}

type javaPeer struct {
	stop   func()
	mu     sync.Mutex
	values []string
}

func startJavaPeer(t *testing.T, cmd *exec.Cmd, kill func()) *javaPeer {
	var log strings.Builder
	cmd.Stderr = &log
	stdin, err := cmd.StdinPipe()
	grouptest.Check(t, err)
	stdout, err := cmd.StdoutPipe()
	grouptest.Check(t, err)
	grouptest.Check(t, cmd.Start())

	p := new(javaPeer)
	wait := sync.OnceValue(func() error {
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			p.mu.Lock()
			p.values = append(p.values, lines.Text())
			p.mu.Unlock()
		}
		return cmd.Wait()
	})
	go func() { _ = wait() }() // stop reports the error
	p.stop = func() {
		_, err := stdin.Write([]byte("\n"))
		grouptest.Check(t, err)
		defer context.AfterFunc(grouptest.Context(t), kill)()
		grouptest.Check(t, wait())
	}
	t.Cleanup(func() {
		kill()
		if err := wait(); t.Failed() {
			t.Logf("Java's consumer ended with %v, and logged:\n%s", err, &log)
		}
	})
	return p
}

func (p *javaPeer) Stop() { p.stop() }

func (p *javaPeer) Values() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.values)
}
