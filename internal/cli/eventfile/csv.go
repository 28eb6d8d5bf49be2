package eventfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// readCSV starts at the header, which has so many lines above it.
func (f Reader) readCSV(r io.Reader, separator rune, above int, known columns) error {
	var header []string
	var all []column
	cleaner, warned := &cleaner{f.Config.DateOrder, map[string]bool{}}, false
	return eachRow(r, separator, above, func(line int, cells []string) (err error) {
		var value []byte
		switch {
		case !utf8.ValidString(strings.Join(cells, "")):
			err = errors.New("it is not UTF-8; save the file as CSV UTF-8")
		case header == nil || slices.Equal(names(cells), header): // files joined end to end repeat it
			header = names(cells)
			all, err = f.columnsOf(cells, known)
		case f.skipsTotal(line, all, cells):
		default:
			value, err = cleaner.event(all, cells)
			if value != nil && len(cells) < len(all) && !warned {
				f.Warn(fmt.Sprintf("line %d has fewer cells than the header; is it cut off?", line))
				warned = true
			}
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if value == nil {
			return nil
		}
		return f.Each(line, value)
	})
}

// skipsTotal reports whether a row is a spreadsheet's sum of the others: it has such a label, and no time where they have one.
func (f Reader) skipsTotal(line int, all []column, cells []string) bool {
	label := slices.IndexFunc(cells, func(cell string) bool { return !isBlank(cell) })
	if label < 0 || !totalLabel.MatchString(cells[label]) {
		return false
	}
	ts := slices.IndexFunc(all, func(c column) bool { return c.field == "ts" })
	if ts < 0 || ts != label && ts < len(cells) && !isBlank(cells[ts]) {
		return false
	}
	f.Warn(fmt.Sprintf("line %d is taken for a total of the other rows, and is left out", line))
	return true
}

// event returns nil for an empty row.
func (c *cleaner) event(all []column, cells []string) ([]byte, error) {
	if len(cells) > len(all) && strings.TrimSpace(strings.Join(cells[len(all):], "")) != "" {
		return nil, fmt.Errorf("it has %d cells, and the header has %d; quote a cell that holds the separator", len(cells), len(all))
	}
	event := map[string]any{}
	for i, cell := range cells[:min(len(cells), len(all))] {
		text, err := c.clean(all[i], cell)
		if err != nil {
			return nil, fmt.Errorf("%s %q %w", all[i].field, cell, err)
		}
		if items, isList := listIn(text); all[i].isKey && isList {
			place(event, all[i].path, items)
		} else if strings.TrimSpace(text) != "" {
			place(event, all[i].path, text)
		}
	}
	if len(event) == 0 {
		return nil, nil
	}
	return json.Marshal(event)
}

func place(object map[string]any, path []string, value any) {
	inner, nested := object[path[0]].(map[string]any)
	if len(path) > 1 {
		if !nested {
			inner = map[string]any{}
			object[path[0]] = inner
		}
		place(inner, path[1:], value)
	} else if !nested {
		object[path[0]] = value
	}
}
