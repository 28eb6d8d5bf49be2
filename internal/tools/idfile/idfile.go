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

	"github.com/headcount/headcount/internal/base/spelling"
	"github.com/headcount/headcount/internal/tools/eventfile"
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
	if strings.Trim(strings.Join(lines[:max(0, h.lines-1)], ""), separators+" ") != "" {
		warn(fmt.Sprintf("line %d is taken for a header, so what is above it is left out", h.lines))
	}
	var ids []string
	for i := h.lines; i < len(lines); i++ {
		cell, err := h.read(lines[i])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		id, err := eventfile.CleanID(cell)
		if err != nil {
			return nil, fmt.Errorf("line %d: the id %w", i+1, err)
		}
		if id != "" {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// header says where the ids are. A file with none has them alone on their lines.
type header struct {
	lines     int // up to and with it
	column    int
	separator rune // 0 if there is one column
}

func fold(name string) string {
	return strings.NewReplacer("_", "", "-", "", " ", "").Replace(string(spelling.Fold(nil, []byte(name))))
}

func cells(line string, separator rune) ([]string, error) {
	rows := csv.NewReader(strings.NewReader(line))
	rows.Comma, rows.LazyQuotes, rows.TrimLeadingSpace = separator, true, separator != '\t'
	all, err := rows.Read()
	for i := range all {
		all[i] = strings.TrimSpace(all[i])
	}
	return all, err
}

// findHeader prefers the earlier of the names.
func findHeader(lines, names []string) header {
	for i, line := range lines[:min(len(lines), headerLines)] {
		for _, name := range names {
			for _, separator := range separators {
				all, _ := cells(line, separator)
				column := slices.IndexFunc(all, func(cell string) bool { return fold(cell) == fold(name) })
				if column >= 0 && len(all) == 1 {
					return header{lines: i + 1}
				} else if column >= 0 {
					return header{i + 1, column, separator}
				}
			}
		}
	}
	return header{}
}

func (h header) read(line string) (id string, _ error) {
	line = strings.Trim(line, " ")
	if strings.Trim(line, separators+" ") == "" {
		return "", nil
	}
	if h.separator != 0 {
		all, err := cells(line, h.separator)
		if err == nil && h.column >= len(all) {
			err = errors.New("it has fewer cells than the header")
		}
		if err != nil {
			return "", err
		}
		return all[h.column], nil
	}
	line = strings.Trim(line, separators+" ") // a spreadsheet may add empty columns
	if found := oneCell.FindStringSubmatch(line); found != nil {
		return strings.ReplaceAll(found[1], `""`, `"`) + found[2], nil
	}
	return "", errors.New(`it has several cells; head the ids' column "user", or put an id with a comma or a semicolon in quotes`)
}

// oneCell is text in quotes, or text with no separator.
var oneCell = regexp.MustCompile(`^(?:"((?:[^"]|"")*)"|([^` + separators + `]*))$`)
