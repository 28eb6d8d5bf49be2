package eventfile

import (
	"io"
	"regexp"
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
	fitting, line := 0, 0
	for row := range strings.Lines(head) {
		line++
		if !fits(row) {
			continue
		}
		cells := strings.Split(strings.TrimRight(row, "\r\n"), "\t")
		if isHeader(cells, columns) {
			return true, line
		}
		if slices.Equal(names(unquoted(cells)), names(columns)) {
			return false, 0
		}
		if fitting++; fitting == headerLines {
			break
		}
	}
	return fitting > 0 && isMadeOf(head, fits), 0
}

func isHeader(cells, columns []string) bool {
	return slices.EqualFunc(cells, columns, func(cell, name string) bool { return fold(cell) == fold(name) })
}

var quotedCell = regexp.MustCompile(`^"([^"]|"")*"$`)

func unquoted(cells []string) []string {
	cells = slices.Clone(cells)
	for i, cell := range cells {
		if quotedCell.MatchString(cell) {
			cells[i] = strings.ReplaceAll(cell[1:len(cell)-1], `""`, `"`)
		}
	}
	return cells
}

// isQuoted reports whether a program has put a line's text in quotes, which a topic's lines do not have. One cell in them may be meant so.
func isQuoted(cells []string) bool {
	quoted := 0
	for _, cell := range cells {
		if strings.HasPrefix(cell, `"`) && quotedCell.MatchString(cell) {
			quoted++
		} else if strings.Trim(cell, "-.0123456789") != "" {
			return false
		}
	}
	return quoted > 1
}

func (f Reader) readTabbed(r io.Reader, header int) error {
	columns, known := f.Config.Format.Columns, knownColumns(f.Config)
	all := make([]column, len(columns))
	for i, name := range columns {
		all[i] = known.find(name)
	}
	return eachLine(r, func(line int, text []byte) error {
		cells := strings.Split(string(text), "\t")
		if line <= header || isHeader(cells, columns) || f.skipsTotal(line, all, cells) {
			return nil
		}
		if isQuoted(cells) {
			text = []byte(strings.Join(unquoted(cells), "\t"))
		}
		return f.Each(line, text)
	})
}
