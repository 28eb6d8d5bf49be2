package eventfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/spelling"
)

// column says where its cells go in an event. Field is empty if no setting names it.
type column struct {
	field string
	path  []string
	isKey bool // of some metric, so it may have several values
}

// columns are by folded header.
type columns map[string]column

func fold(header string) string {
	return string(spelling.Fold(nil, []byte(strings.TrimPrefix(header, "\uFEFF"))))
}

// knownColumns lets a header give a field's name, or any of its paths.
func knownColumns(cfg *config.Config) columns {
	fields, computed, known := maps.Clone(cfg.Fields), map[string]bool{}, columns{}
	keys := map[string]bool{}
	for _, m := range cfg.Metrics {
		keys[m.Key.Name] = true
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
			c := column{name, spelling.Path(path), keys[name]}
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
	f.keepDots(all)
	return all, nil
}

// keepDots leaves a name whole where it cannot be nested: in a tab-separated topic, or inside a value that another column gives.
func (f Reader) keepDots(all []column) {
	for i, c := range all {
		givesOuter := func(other column) bool {
			return other.field != "" && len(other.path) < len(c.path) && slices.Equal(other.path, c.path[:len(other.path)])
		}
		name := strings.Join(c.path, ".")
		isColumn := func(other string) bool { return strings.EqualFold(other, name) }
		if slices.ContainsFunc(all, givesOuter) || slices.ContainsFunc(f.Config.Format.Columns, isColumn) {
			all[i].path = []string{name}
		}
	}
}
