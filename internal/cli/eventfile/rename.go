package eventfile

import (
	"slices"
	"strings"
)

// rename reads the names of columns as a CSV file's header is read, but only where the rows would otherwise lack a value.
// So a table that has the shape of the topic's events is sent as it stands. It returns the names that no setting reads.
func (f Reader) rename(names []string, known columns) (unread []string) {
	read := []string{f.Config.Input.EventsAt}
	for _, c := range known {
		read = append(read, c.dotted())
	}
	for i, name := range names {
		if slices.ContainsFunc(read, func(path string) bool { return gives(name, path) }) {
			continue
		}
		meant := known.find(name)
		rivals := append([]string{meant.dotted()}, f.Config.Fields[strings.ToLower(name)]...)
		if meant.field != "" && !slices.ContainsFunc(rivals, func(path string) bool { return anyGives(names, path) }) {
			names[i] = meant.dotted()
		} else {
			unread = append(unread, name)
		}
	}
	return unread
}

// gives reports whether a path leads to a column, or into it.
func gives(name, path string) bool {
	return strings.HasPrefix(asHeader(path)+".", strings.ToLower(name)+".")
}

func anyGives(names []string, path string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return gives(name, path) })
}
