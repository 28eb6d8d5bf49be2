package eventfile

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
)

// folder is one such as site=shop. Hive, Spark and the like leave that column out of the files within it.
type folder struct{ name, value string }

// nullFolders are what Hive and DuckDB write for no value.
var nullFolders = []string{"__HIVE_DEFAULT_PARTITION__", "NULL", ""}

// foldersOf returns only those that the settings read, as the topic's schema may have no place for the others.
func foldersOf(path string, known columns) (all []folder) {
	for step := range strings.SplitSeq(filepath.ToSlash(filepath.Dir(path)), "/") {
		name, value, _ := strings.Cut(step, "=")
		name, value = unescaped(name), unescaped(value)
		all = slices.DeleteFunc(all, func(outer folder) bool { return value != "" && outer.name == name })
		if known.find(name).field != "" && !slices.Contains(nullFolders, value) {
			all = append(all, folder{name, value})
		}
	}
	return all
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// withFolders adds their values to each event, which is a JSON object.
func withFolders(folders []folder, each func(int, []byte) error) func(int, []byte) error {
	var members, event []byte
	for _, one := range folders {
		members = format.AppendString(append(members, ','), []byte(one.name))
		members = format.AppendString(append(members, ':'), []byte(one.value))
	}
	return func(row int, own []byte) error {
		added := members
		if string(own) == "{}" {
			added = members[len(","):]
		}
		event = append(event[:0], own[:len(own)-len("}")]...)
		event = append(append(event, added...), '}')
		return each(row, event)
	}
}

// warnOfFolders is for the formats whose events are sent as they stand.
func (f Reader) warnOfFolders() {
	for _, one := range foldersOf(f.Path, knownColumns(f.Config)) {
		f.Warn(fmt.Sprintf("the folder's %s is not read, as only Parquet takes columns from folders; do the events have it?", one.name))
	}
}
