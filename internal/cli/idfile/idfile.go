// Package idfile reads a file of users' ids: one on each line, or a column of a CSV file.
package idfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/headcount/headcount/internal/cli/eventfile"
	"github.com/headcount/headcount/internal/spelling"
)

const (
	maxBytes = 64 << 20
	// headerLines is how far into a file its header may be.
	headerLines = 10
	separators  = ",;\t"
)

// Read takes the paths of the field user, which may head the column, as may user_id and id. Its messages quote no id.
func Read(r io.Reader, userPaths []string, warn func(message string)) ([]string, error) {
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(content) > maxBytes:
		return nil, fmt.Errorf("it is over %d MiB", maxBytes>>20)
	case !utf8.Valid(content) || slices.Contains(content, 0):
		return nil, errors.New("it is not UTF-8 text; save it as CSV UTF-8")
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)), "\n")
	h := findHeader(lines, slices.Concat(userPaths, []string{"user", "user_id", "id"}))
	if !isBlank(strings.Join(lines[:max(0, h.lines-1)], "")) {
		warn(fmt.Sprintf("line %d is taken for a header, so what is above it is left out", h.lines))
	}
	var ids []string
	add := func(line int, cell string) error {
		id, err := eventfile.CleanID(cell)
		if err != nil {
			return fmt.Errorf("line %d: the id %w", line, err)
		}
		if id != "" {
			ids = append(ids, id)
		}
		return nil
	}
	if h.separator == 0 {
		err = h.readLines(lines[h.lines:], add)
	} else {
		err = h.readColumn(lines[h.lines:], add)
	}
	return ids, err
}

// header says where the ids are. A file with none has them alone on their lines.
type header struct {
	lines           int // up to and with it
	column, columns int
	separator       rune // 0 if there is one column
}

func fold(name string) string {
	return strings.NewReplacer("_", "", "-", "", " ", "").Replace(string(spelling.Fold(nil, []byte(name))))
}

func newCSV(text string, separator rune) *csv.Reader {
	rows := csv.NewReader(strings.NewReader(text))
	rows.Comma, rows.FieldsPerRecord, rows.LazyQuotes, rows.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return rows
}

// findHeader prefers the earlier of the names.
func findHeader(lines, names []string) header {
	for i, line := range lines[:min(len(lines), headerLines)] {
		for _, name := range names {
			for _, separator := range separators {
				all, _ := newCSV(line, separator).Read()
				column := slices.IndexFunc(all, func(cell string) bool { return fold(cell) == fold(name) })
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

func isBlank(text string) bool { return strings.Trim(text, separators+" ") == "" }

func (h header) readColumn(lines []string, add func(line int, cell string) error) error {
	rows := newCSV(strings.Join(lines, "\n"), h.separator)
	rows.LazyQuotes = false // a quote that is never closed would swallow the rest of the ids
	for {
		cells, err := rows.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("line %d: %w", h.lines+syntax.StartLine, syntax.Err)
		} else if err != nil { // the end
			return nil
		}
		line, _ := rows.FieldPos(0)
		switch {
		case isBlank(strings.Join(cells, "")):
		case len(cells) < h.columns:
			err = fmt.Errorf("line %d: it has fewer cells than the header", h.lines+line)
		default:
			err = add(h.lines+line, cells[h.column])
		}
		if err != nil {
			return err
		}
	}
}

func (h header) readLines(lines []string, add func(line int, cell string) error) error {
	for i, line := range lines {
		found := oneCell.FindStringSubmatch(strings.Trim(line, separators+" ")) // a spreadsheet may add empty columns
		if found == nil {
			return fmt.Errorf(`line %d: it has several cells; head the ids' column "user", `+
				"or put an id with a comma or a semicolon in quotes", h.lines+i+1)
		}
		if err := add(h.lines+i+1, strings.ReplaceAll(found[1], `""`, `"`)+found[2]); err != nil {
			return err
		}
	}
	return nil
}

// oneCell is text in quotes, or text with no separator.
var oneCell = regexp.MustCompile(`^(?:"((?:[^"]|"")*)"|([^` + separators + `]*))$`)
