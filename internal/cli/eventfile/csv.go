package eventfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/spelling"
)

// column says where its cells go in an event. Field is empty if no setting names it.
type column struct {
	field string
	path  []string
}

// columns are by folded header.
type columns map[string]column

func fold(header string) string {
	return string(spelling.Fold(nil, []byte(strings.TrimPrefix(header, "\uFEFF"))))
}

// knownColumns lets a header give a field's name, or any of its paths.
func knownColumns(cfg *config.Config) columns {
	fields, computed, known := maps.Clone(cfg.Fields), map[string]bool{}, columns{}
	for _, m := range cfg.Metrics {
		for all := append(m.Fields(), m.Checked...); len(all) > 0; all = all[1:] {
			if own := all[0]; own.Name != "" {
				fields[own.Name] = slices.Concat(own.Paths, fields[own.Name])
			}
			for path, expression := range all[0].Computed {
				computed[path] = !slices.Contains(expression.Fields[path].Paths, path) // unless it is made from the field of its name
				all = slices.AppendSeq(all, maps.Values(expression.Fields))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		for _, path := range fields[name] {
			if !spelling.InValue(path) || computed[path] {
				continue
			}
			c := column{name, spelling.Path(path)}
			known[fold(strings.Join(c.path, "."))] = c
			if known[fold(name)].field == "" {
				known[fold(name)] = c
			}
		}
	}
	return known
}

// separatorOf returns 0 unless the line is a header, which is one that names two fields.
func (known columns) separatorOf(line string) rune {
	for _, separator := range ",;\t|" {
		cells, _ := newCSV(strings.NewReader(line), separator).Read()
		if len(slices.DeleteFunc(cells, func(cell string) bool { return known[fold(cell)].field == "" })) >= 2 {
			return separator
		}
	}
	return 0
}

// hasRows tells a header from a sentence that happens to list two fields. It takes the start of what is below that.
func hasRows(below string, separator rune) bool {
	rows := newCSV(strings.NewReader(below), separator)
	rows.LazyQuotes = true
	all, _ := rows.ReadAll()
	all = slices.DeleteFunc(all, func(cells []string) bool { return isBlank(strings.Join(cells, "")) })
	count := len(all)
	return 2*len(slices.DeleteFunc(all, func(cells []string) bool { return len(cells) < 2 })) >= count
}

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

// names is what a header has in common with one of the same columns in another order.
func names(cells []string) []string {
	folded := make([]string, len(cells))
	for i, cell := range cells {
		folded[i] = fold(cell)
	}
	slices.Sort(folded)
	return folded
}

func (f Reader) columnsOf(header []string, known columns) (all []column, _ error) {
	var unread []string
	for _, name := range header {
		c := known[fold(name)]
		if c.field == "" {
			c.path = spelling.Path(strings.TrimSpace(name))
			unread = append(unread, name)
		} else if slices.ContainsFunc(all, func(other column) bool { return slices.Equal(other.path, c.path) }) {
			return nil, fmt.Errorf("two columns give %s", c.field)
		}
		all = append(all, c)
	}
	if unread = slices.DeleteFunc(unread, func(name string) bool { return fold(name) == "" }); len(unread) > 0 {
		f.Warn(fmt.Sprintf("no field is read from the columns %q; if one should be, name it in a setting such as fields.user", unread))
	}
	if !slices.ContainsFunc(all, func(c column) bool { return c.field == "ts" }) {
		f.Warn("no column is ts, so the events take the time at which they are sent")
	}
	return all, nil
}

// event returns nil for an empty row.
func (c *cleaner) event(all []column, cells []string) ([]byte, error) {
	if len(cells) > len(all) && strings.TrimSpace(strings.Join(cells[len(all):], "")) != "" {
		return nil, fmt.Errorf("it has %d cells, and the header has %d; quote a cell that holds the separator", len(cells), len(all))
	}
	event := map[string]any{}
	for i, cell := range cells[:min(len(cells), len(all))] {
		text, err := c.clean(all[i].field, cell)
		if err != nil {
			return nil, fmt.Errorf("%s %q %w", all[i].field, cell, err)
		}
		if strings.TrimSpace(text) != "" {
			place(event, all[i].path, text)
		}
	}
	if len(event) == 0 {
		return nil, nil
	}
	return json.Marshal(event)
}

func place(object map[string]any, path []string, text string) {
	inner, nested := object[path[0]].(map[string]any)
	if len(path) > 1 {
		if !nested {
			inner = map[string]any{}
			object[path[0]] = inner
		}
		place(inner, path[1:], text)
	} else if !nested {
		object[path[0]] = text
	}
}
