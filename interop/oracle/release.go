package oracle

import (
	"archive/zip"
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/interop/internal/maven"
)

// The releases of Apache Kafka that kcodec is held against.
const (
	Newest = "4.4.0" // the one that the shipped schemas follow
	Legacy = "3.9.2" // the last line with the versions that Kafka 4 dropped
)

// Classpath resolves a release's client and group coordinator, and what the oracle needs beside them.
func Classpath(ctx context.Context, release string) (string, error) {
	return maven.Classpath(ctx,
		"org.apache.kafka:kafka-clients:"+release,
		"org.apache.kafka:kafka-group-coordinator:"+release,
		"com.fasterxml.jackson.core:jackson-databind:2.21.7",
		"org.slf4j:slf4j-nop:1.7.36")
}

// SchemaJars returns the paths of a release's kafka-clients and kafka-group-coordinator jars.
func SchemaJars(ctx context.Context, release string) ([]string, error) {
	classpath, err := Classpath(ctx, release)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(filepath.SplitList(classpath), func(jar string) bool {
		name := strings.TrimSuffix(filepath.Base(jar), "-"+release+".jar")
		return name != "kafka-clients" && name != "kafka-group-coordinator"
	}), nil
}

// Schemas returns the message schemas inside a jar, by file name.
func Schemas(jar string) (map[string][]byte, error) {
	z, err := zip.OpenReader(jar)
	if err != nil {
		return nil, err
	}
	defer z.Close()
	names, err := fs.Glob(z, "common/message/*.json")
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
