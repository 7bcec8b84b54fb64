package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kcodec/kcodec/interop/internal/maven"
	"github.com/kcodec/kcodec/interop/oracle"
)

// A peer is a codec in another language, in a process of its own that ends with this one.
//
// It is sent lines of the form "calls verb kind version file". The file holds the workload's items,
// each after an int32 size. The peer makes one pass over them to fill its caches, times that many
// more, and answers with the nanoseconds and the sum of one pass:
//
//	decode, encode  kind names a message, and the sum counts the bytes
//	read            the item is a record set, and the sum is that of recordReader.read
//	compress        Java only: kind names a codec, and the compressed set replaces the file
type peer struct {
	name string
	in   io.Writer
	out  *bufio.Reader
}

func (p *peer) ask(calls int, job string) (elapsed time.Duration, sum int64, err error) {
	if _, err = fmt.Fprintln(p.in, calls, job); err == nil {
		_, err = fmt.Fscanln(p.out, &elapsed, &sum)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("%s stopped at %q: %w", p.name, job, err)
	}
	return elapsed, sum, nil
}

// op returns the job as an op, which checks the sum of each round.
func (p *peer) op(job string, want int) *op {
	o := newOp(func() {})
	o.remote = func(calls int) time.Duration {
		elapsed, sum, err := p.ask(calls, job)
		must(err)
		if int(sum) != want {
			panic(fmt.Sprintf("%s gives the sum %d for %q, not %d", p.name, sum, job, want))
		}
		return elapsed
	}
	return o
}

// peers are the running peers, and the folder that they work in.
type peers struct {
	dir     string
	all     []*peer // Java is the first
	setting string
}

// startPeers needs java, mvn and cargo on the PATH. It works in the user's cache folder, because
// the first build of the crates takes minutes.
func startPeers() (*peers, error) {
	cache, cacheErr := os.UserCacheDir()
	sources, err := filepath.Abs("bench/peers")
	if err := errors.Join(cacheErr, err); err != nil {
		return nil, err
	}
	ps := &peers{dir: filepath.Join(cache, "kcodec", "bench")}
	// krabka-protocol asks for a later compiler than it needs.
	_, cargoErr := output("cargo", "build", "--release", "--quiet", "--ignore-rust-version",
		"--manifest-path", filepath.Join(sources, "rust", "Cargo.toml"), "--target-dir", filepath.Join(ps.dir, "target"))
	classpath, mavenErr := maven.Classpath(context.Background(), "org.apache.kafka:kafka-clients:"+oracle.Newest, "org.slf4j:slf4j-nop:1.7.36")
	java, javaErr := output("java", "--version")
	rust, rustErr := output("rustc", "--version")
	if err := errors.Join(cargoErr, mavenErr, javaErr, rustErr); err != nil {
		return nil, err
	}
	ps.setting = fmt.Sprintf("Kafka %s on Java %s; kafka-protocol 0.18.0 and krabka-protocol 0.8.0 on Rust %s",
		oracle.Newest, strings.Fields(java)[1], strings.Fields(rust)[1])
	crates := filepath.Join(ps.dir, "target", "release", "peer")
	return ps, errors.Join(
		ps.start("Java", "java", "-XX:+UseParallelGC", "--enable-native-access=ALL-UNNAMED", "-cp", classpath, filepath.Join(sources, "Peer.java")),
		ps.start("kafka-protocol", crates, "kafka-protocol"),
		ps.start("krabka-protocol", crates, "krabka-protocol"))
}

func (ps *peers) start(name, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = ps.dir, os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	ps.all = append(ps.all, &peer{name, in, bufio.NewReader(out)})
	return errors.Join(inErr, outErr, cmd.Start())
}

// write puts a workload where the peers find it.
func (ps *peers) write(file string, items ...[]byte) error {
	var data []byte
	for _, item := range items {
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(item))), item...)
	}
	return os.WriteFile(filepath.Join(ps.dir, file), data, 0o666)
}

// compressed returns the set as Java's producer would have compressed it.
func (ps *peers) compressed(file string, set []byte, codec string) ([]byte, error) {
	if err := ps.write(file, set); err != nil {
		return nil, err
	}
	if _, _, err := ps.all[0].ask(0, "compress "+codec+" 0 "+file); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(ps.dir, file))
}

// output runs a command, and returns what it prints.
func output(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return string(out), nil
}
