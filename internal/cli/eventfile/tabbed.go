package eventfile

import (
	"io"
	"slices"
	"strings"
)

// findTabbed reports whether a file has lines as a topic of the format tsv has them. It returns the line that names the columns, or 0.
// A file whose header has other columns, another order or quotes is read as CSV.
func (f Reader) findTabbed(head string) (tabbed bool, header int) {
	format := f.Config.Input.Format
	if format == nil || len(format.Columns) < 2 {
		return false, 0
	}
	line := 0
	for row := range strings.Lines(head) {
		line++
		cells := strings.Split(strings.TrimRight(row, "\r\n"), "\t")
		if len(cells) != len(format.Columns) {
			continue
		}
		if slices.EqualFunc(cells, format.Columns, func(cell, name string) bool { return fold(cell) == fold(name) }) {
			return true, line
		}
		for i, cell := range cells {
			cells[i] = strings.Trim(cell, `"`)
		}
		return !slices.Equal(names(cells), names(format.Columns)), 0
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
