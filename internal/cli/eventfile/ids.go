package eventfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/spelling"
)

const (
	maxIDsBytes = 64 << 20
	// headerLines is how far into a file its header may be.
	headerLines = 10
	separators  = ",;\t"
)

// ReadIDs reads a file of users' ids: one on each line, or a column of a CSV file. Its messages quote no id.
// It takes the paths of the field user, which may head the column, as may user_id and id.
func ReadIDs(r io.Reader, userPaths []string, warn func(message string)) (ids []string, _ error) {
	content, err := io.ReadAll(io.LimitReader(asUTF8(r), maxIDsBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(content) > maxIDsBytes:
		return nil, fmt.Errorf("it is over %d MiB", maxIDsBytes>>20)
	case !utf8.Valid(content) || slices.Contains(content, 0):
		return nil, errors.New("it is not UTF-8 text; save it as CSV UTF-8")
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)), "\n")
	h := findHeader(lines, slices.Concat(userPaths, []string{"user", "user_id", "id"}))
	if !isBlank(strings.Join(lines[:max(0, h.lines-1)], "")) {
		warn(fmt.Sprintf("line %d is taken for a header, so what is above it is left out", h.lines))
	}
	err = h.eachRow(lines[h.lines:], func(line int, cells []string) error {
		if len(cells) < h.columns {
			return fmt.Errorf("line %d: it has fewer cells than the header", line)
		}
		id, err := new(cleaner).clean(column{field: "user", isWhole: true}, cells[h.column])
		if err != nil {
			return fmt.Errorf("line %d: the id %w", line, err)
		}
		if id != "" {
			ids = append(ids, id)
		}
		return nil
	})
	return ids, err
}

// header says where the ids are. A file with none has them alone on their lines.
type header struct {
	lines           int // up to and with it
	column, columns int
	separator       rune // 0 if there is one column
}

// findHeader prefers the earlier of the names.
func findHeader(lines, names []string) header {
	for i, line := range lines[:min(len(lines), headerLines)] {
		for _, name := range names {
			for _, separator := range separators {
				row := newCSV(strings.NewReader(line), separator)
				row.LazyQuotes = true
				all, _ := row.Read()
				column := slices.IndexFunc(all, func(cell string) bool { return sameName(cell, name) })
				if column >= 0 && len(all) == 1 {
					return header{lines: i + 1}
				} else if column >= 0 {
					return header{i + 1, column, len(all), separator}
				}
			}
		}
	}
	return header{}
}

func sameName(a, b string) bool {
	return bytes.Equal(spelling.Fold(nil, []byte(a)), spelling.Fold(nil, []byte(b)))
}

func isBlank(text string) bool { return strings.Trim(text, separators+" ") == "" }

// eachRow takes the lines below the header.
func (h header) eachRow(lines []string, each func(line int, cells []string) error) error {
	if h.separator != 0 {
		return eachRow(strings.NewReader(strings.Join(lines, "\n")), h.separator, h.lines, func(line int, cells []string) error {
			if isBlank(strings.Join(cells, "")) {
				return nil
			}
			return each(line, cells)
		})
	}
	for i, line := range lines {
		cell, alone := onlyCell(strings.Trim(line, separators+" ")) // a spreadsheet may add empty columns
		if !alone {
			return fmt.Errorf(`line %d: it has several cells; head the ids' column "user", `+
				"or put an id with a comma or a semicolon in quotes", h.lines+i+1)
		}
		if err := each(h.lines+i+1, []string{cell}); err != nil {
			return err
		}
	}
	return nil
}

// onlyCell takes a line that is one cell in quotes, or has no separator.
func onlyCell(line string) (cell string, alone bool) {
	if strings.HasPrefix(line, `"`) {
		if cells, err := newCSV(strings.NewReader(line), ',').Read(); err == nil && len(cells) == 1 {
			return cells[0], true
		}
	}
	return line, !strings.ContainsAny(line, separators)
}
