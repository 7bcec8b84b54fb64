package oracle

import (
	"archive/zip"
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/kcodec/kcodec/interop/internal/maven"
)

// The releases of Apache Kafka that kcodec is held against.
const (
	Newest = "4.4.0" // the one that the shipped schemas follow
	Legacy = "3.9.2" // the last line with the versions that Kafka 4 dropped
)

// Classpath resolves the classes of a release that the oracle calls, and what they need.
func Classpath(ctx context.Context, release string) (string, error) {
	client, err := maven.Classpath(ctx,
		"org.apache.kafka:kafka-clients:"+release,
		"com.fasterxml.jackson.core:jackson-databind:2.21.7",
		"org.slf4j:slf4j-nop:1.7.36")
	if err != nil {
		return "", err
	}
	// The classes that the oracle takes from these jars need only the client, and each other.
	others, err := kafkaJars(ctx, release, append(coordinators(release), "connect-runtime", "kafka-metadata", "kafka-server-common")...)
	return strings.Join(append(others, client), string(filepath.ListSeparator)), err
}

// SchemaJars returns the paths of a release's client, coordinator and metadata jars, which hold its schemas.
func SchemaJars(ctx context.Context, release string) ([]string, error) {
	return kafkaJars(ctx, release, append(coordinators(release), "kafka-clients", "kafka-metadata")...)
}

// coordinators names the release's artifacts with the records of internal topics.
func coordinators(release string) []string {
	var major, minor int
	_, _ = fmt.Sscanf(release, "%d.%d", &major, &minor) // Maven refuses a release that does not exist
	names := []string{"kafka-group-coordinator"}
	if major > 3 || minor >= 9 {
		names = append(names, "kafka-transaction-coordinator")
	}
	if major > 3 {
		names = append(names, "kafka-share-coordinator")
	}
	return names
}

func kafkaJars(ctx context.Context, release string, names ...string) ([]string, error) {
	var artifacts []string
	for _, name := range names {
		artifacts = append(artifacts, "org.apache.kafka:"+name+":"+release)
	}
	return maven.Jars(ctx, artifacts...)
}

// Schemas returns the message schemas inside a jar, by file name.
func Schemas(jar string) (map[string][]byte, error) {
	z, err := zip.OpenReader(jar)
	if err != nil {
		return nil, err
	}
	defer z.Close()
	names, err := fs.Glob(z, "common/me*/*.json") // in the folders message and metadata
	if err != nil {
		return nil, err
	}
	files := make(map[string][]byte)
	for _, name := range names {
		if files[path.Base(name)], err = fs.ReadFile(z, name); err != nil {
			return nil, err
		}
	}
	return files, nil
}
