package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../.."

// readAll returns the repository's files with the extension, by path.
func readAll(t *testing.T, ext string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == ".git") {
			return filepath.SkipDir
		}
		if err != nil || filepath.Ext(path) != ext {
			return err
		}
		text, err := os.ReadFile(path)
		files[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("no %s files: %v", ext, err)
	}
	return files
}

func TestGoCodeIsCompiled(t *testing.T) {
	words := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	var source strings.Builder
	for _, code := range readAll(t, ".go") {
		source.WriteString(words(code))
	}
	blocks := 0
	for path, page := range readAll(t, ".md") {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(page, -1) {
			if blocks++; !strings.Contains(source.String(), words(block[1])) {
				t.Errorf("%s: this is in no Go file:\n%s", path, block[1])
			}
		}
	}
	if blocks == 0 {
		t.Error("no code was found")
	}
}

func TestLinks(t *testing.T) {
	pages := readAll(t, ".md")
	heading, dropped := regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^a-z0-9_ -]`)
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):# ]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, err := os.Stat(target)
			found := link[2] == ""
			for _, h := range heading.FindAllStringSubmatch(pages[target], -1) {
				found = found || link[2] == strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-")
			}
			if err != nil || !found {
				t.Errorf("%s: the link %s leads nowhere", path, link[0])
			}
		}
	}
}
