package eventfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/spelling"
)

const noTime = "no column is ts, so the events take the time at which they are sent"

// separatorOf returns 0 unless the line is a header, which is one that names two fields.
func (known columns) separatorOf(line string) rune {
	for _, separator := range ",;\t|" {
		cells, _ := newCSV(strings.NewReader(line), separator).Read()
		if len(slices.DeleteFunc(cells, func(cell string) bool { return known.find(cell).field == "" })) >= 2 {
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
		c := known.find(name)
		if c.field == "" {
			c.path = spelling.Path(strings.TrimSpace(name))
			unread = append(unread, name)
		} else if slices.ContainsFunc(all, func(other column) bool { return slices.Equal(other.path, c.path) }) {
			return nil, fmt.Errorf("two columns give %s", c.field)
		}
		all = append(all, c)
	}
	f.warnOfUnread(unread)
	if !slices.ContainsFunc(all, func(c column) bool { return c.field == "ts" }) {
		f.Warn(noTime)
	}
	f.keepDots(all)
	return all, nil
}

func (f Reader) warnOfUnread(names []string) {
	if names = slices.DeleteFunc(names, func(name string) bool { return fold(name) == "" }); len(names) > 0 {
		f.Warn(fmt.Sprintf("no field is read from the columns %q; if one should be, name it in a setting such as fields.user", names))
	}
}

// keepDots leaves a name whole where it cannot be nested: in a tab-separated topic, or inside a value that another column gives.
func (f Reader) keepDots(all []column) {
	for i, c := range all {
		givesOuter := func(other column) bool {
			return other.field != "" && len(other.path) < len(c.path) && slices.Equal(other.path, c.path[:len(other.path)])
		}
		name := c.dotted()
		isColumn := func(other string) bool { return strings.EqualFold(other, name) }
		if slices.ContainsFunc(all, givesOuter) || slices.ContainsFunc(f.Config.Format.Columns, isColumn) {
			all[i].path = []string{name}
		}
	}
}
