package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kcodec/kcodec/internal/textfile"
)

// A source is a schema file, as UTF-8 with \n for line ends.
type source struct {
	path string
	text string
}

func newSource(path string, data []byte) source {
	return source{path, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(textfile.UTF8(data)))}
}

// readSources reads the schemas that the -in flag names.
func readSources(in string) (sources []source, isFolder bool, err error) {
	info, err := os.Stat(in)
	if err != nil {
		return nil, false, err
	}
	paths := withPartner(in)
	if info.IsDir() {
		if paths, err = schemaPaths(in); err != nil {
			return nil, false, err
		}
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, false, err
		}
		sources = append(sources, newSource(path, data))
	}
	return sources, info.IsDir(), nil
}

// schemaPaths lists the folder's JSON files. Hidden ones are editors' and file systems' own.
func schemaPaths(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	var paths []string
	for _, e := range entries {
		if name := e.Name(); !e.IsDir() && name[0] != '.' && strings.EqualFold(filepath.Ext(name), ".json") {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths, err
}

// withPartner returns path, and the other half of its API if that lies beside it.
func withPartner(path string) []string {
	ext := filepath.Ext(path)
	for _, pair := range [][2]string{{"Request", "Response"}, {"Response", "Request"}} {
		if api, ok := strings.CutSuffix(path, pair[0]+ext); ok {
			if _, err := os.Stat(api + pair[1] + ext); err == nil {
				return []string{path, api + pair[1] + ext}
			}
		}
	}
	return []string{path}
}

// dropForeign leaves out JSON that has nothing of a schema, such as a package.json. A file that
// does not parse stays, to be reported: it may be a schema with a slip in it.
func dropForeign(sources []source, stderr io.Writer) []source {
	return slices.DeleteFunc(sources, func(src source) bool {
		v, err := parseJSON(src.text)
		if err != nil || slices.ContainsFunc(v.members, func(m member) bool {
			return slices.Contains([]string{"apiKey", "validVersions", "flexibleVersions", "fields"}, m.key)
		}) {
			return false
		}
		say(stderr, "gen: passing over "+src.path+": not a message schema")
		return true
	})
}
