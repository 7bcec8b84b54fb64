// Package maven resolves Java artifacts with the user's own mvn, so that their mirrors and
// their local repository apply.
package maven

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Classpath returns the class path of the artifacts, each written "group:artifact:version", and
// of all that they need at run time. Answers are kept in the user's cache folder, and mvn runs
// again only when a jar has gone.
func Classpath(ctx context.Context, artifacts ...string) (string, error) {
	return resolve(ctx, artifacts, "")
}

// Jars returns the paths of the artifacts alone, without what they depend on.
func Jars(ctx context.Context, artifacts ...string) ([]string, error) {
	classpath, err := resolve(ctx, artifacts, "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>")
	return filepath.SplitList(classpath), err
}

func resolve(ctx context.Context, artifacts []string, exclusions string) (string, error) {
	pom, err := project(artifacts, exclusions)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	cache = filepath.Join(cache, "kcodec", "maven")
	kept := filepath.Join(cache, fmt.Sprintf("%x", sha256.Sum256([]byte(pom))))
	if classpath, ok := readClasspath(kept); ok {
		return classpath, nil
	}

	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(cache, "resolve")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom), 0o644); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "dependency:build-classpath", "-Dmdep.outputFile=classpath")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("resolving %s with Maven: %w\n%s", strings.Join(artifacts, ", "), err, out)
	}
	// A rename, because several test binaries may resolve at once.
	if err := os.Rename(filepath.Join(dir, "classpath"), kept); err != nil {
		return "", err
	}
	classpath, ok := readClasspath(kept)
	if !ok {
		return "", fmt.Errorf("resolving %s with Maven: some jars of %s are missing", strings.Join(artifacts, ", "), kept)
	}
	return classpath, nil
}

// project returns a POM that depends on the artifacts.
func project(artifacts []string, exclusions string) (string, error) {
	var b strings.Builder
	b.WriteString("<project><modelVersion>4.0.0</modelVersion>\n")
	b.WriteString("<groupId>kcodec</groupId><artifactId>interop</artifactId><version>0</version>\n<dependencies>\n")
	for _, artifact := range artifacts {
		p := strings.Split(artifact, ":")
		if len(p) != 3 || strings.ContainsAny(artifact, "<>&") {
			return "", fmt.Errorf("artifact %q is not group:artifact:version", artifact)
		}
		fmt.Fprintf(&b, "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version>%s</dependency>\n", p[0], p[1], p[2], exclusions)
	}
	b.WriteString("</dependencies></project>\n")
	return b.String(), nil
}

// readClasspath reads a class path from a file, and reports whether all its jars exist.
func readClasspath(file string) (string, bool) {
	data, err := os.ReadFile(file)
	classpath := strings.TrimSpace(string(data))
	if err != nil || classpath == "" {
		return "", false
	}
	for _, jar := range filepath.SplitList(classpath) {
		if _, err := os.Stat(jar); err != nil {
			return "", false
		}
	}
	return classpath, true
}
