// Package brokers starts Apache Kafka from its Maven artifacts, as one node on loopback. Its
// tests hold kcodec and its client against that broker.
//
// They need java and mvn on the PATH, and run [Newest] unless -kafka names other releases:
//
//	go -C interop test ./brokers -kafka 3.9.2
//
// Releases from before KRaft run on Java 8, whose home is named by JAVA8_HOME.
package brokers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kcodec/kcodec/interop/internal/maven"
)

// Newest is the release that the tests run by default.
const Newest Release = "4.4.0"

// A Release is a version of Apache Kafka, such as "3.9.2".
type Release string

// AtLeast reports whether r is the release other or a later one. Other may be cut short: "2.4".
func (r Release) AtLeast(other Release) bool {
	return slices.Compare(r.numbers(), other.numbers()) >= 0
}

func (r Release) numbers() []int {
	var numbers []int
	for part := range strings.SplitSeq(string(r), ".") {
		n, _ := strconv.Atoi(part) // Maven refuses a release that does not exist
		numbers = append(numbers, n)
	}
	return numbers
}

// KRaft reports whether the release is started without ZooKeeper.
func (r Release) KRaft() bool { return r.AtLeast("3.3") }

// HasSASLPlain reports whether the release is started with a SASL/PLAIN listener.
func (r Release) HasSASLPlain() bool { return r.AtLeast("1.1") }

// classpath resolves the broker, its Java client, and a logger that writes to standard error.
func (r Release) classpath(ctx context.Context) (string, error) {
	scala := "2.11"
	switch {
	case r.AtLeast("2.4"):
		scala = "2.13"
	case r.AtLeast("1.0"):
		scala = "2.12"
	}
	artifacts := []string{"org.slf4j:slf4j-simple:1.7.36", "org.slf4j:slf4j-api:1.7.36", "org.apache.kafka:kafka_" + scala + ":" + string(r)}
	if !r.KRaft() {
		artifacts = append(artifacts, "log4j:log4j:1.2.17") // ZooKeeper needs it, and Kafka's POM leaves it out
	}
	return maven.Classpath(ctx, artifacts...)
}

// java finds the Java that the release runs on.
func (r Release) java() (string, error) {
	name := "java"
	if !r.KRaft() {
		home := os.Getenv("JAVA8_HOME")
		if home == "" {
			return "", errors.New("set JAVA8_HOME to the home of a Java 8")
		}
		name = filepath.Join(home, "bin", "java")
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("finding Java: %w", err)
	}
	return path, nil
}
