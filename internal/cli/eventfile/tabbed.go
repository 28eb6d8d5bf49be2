package eventfile

import (
	"io"
	"slices"
	"strings"
)

// findTabbed reports whether a file has lines as a topic of the format tsv has them. It returns the line that names the columns, or 0.
// A file whose header has other columns, another order or quotes is read as CSV.
func findTabbed(head string, columns []string) (tabbed bool, header int) {
	if len(columns) < 2 {
		return false, 0
	}
	fits := func(row string) bool { return strings.Count(row, "\t") == len(columns)-1 && isText(row) }
	line := 0
	for row := range strings.Lines(head) {
		line++
		if !fits(row) {
			continue
		}
		cells := strings.Split(strings.TrimRight(row, "\r\n"), "\t")
		if slices.EqualFunc(cells, columns, func(cell, name string) bool { return fold(cell) == fold(name) }) {
			return true, line
		}
		for i, cell := range cells {
			cells[i] = strings.Trim(cell, `"`)
		}
		return !slices.Equal(names(cells), names(columns)) && isMadeOf(head, fits), 0
	}
	return false, 0
}

func (f Reader) readTabbed(r io.Reader, header int) error {
	return eachLine(r, func(line int, text []byte) error {
		if line <= header {
			return nil
		}
		return f.Each(line, text)
	})
}
