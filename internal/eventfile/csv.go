package eventfile

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"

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

func fold(header string) string { return string(spelling.Fold(nil, []byte(header))) }

// knownColumns lets a header give a field's name, or any of its paths.
func (f Reader) knownColumns() columns {
	fields, known := maps.Clone(f.Config.Fields), columns{}
	for _, m := range f.Config.Metrics {
		for _, own := range append([]config.Field{m.Key, m.Member, m.Amount, m.Author, m.Text}, m.Checked...) {
			if own.Name != "" {
				fields[own.Name] = own.Paths
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		for _, path := range fields[name] {
			if !spelling.InValue(path) {
				continue
			}
			c := column{name, spelling.Path(path)}
			if known[fold(strings.Join(c.path, "."))] = c; known[fold(name)].field == "" {
				known[fold(name)] = c
			}
		}
	}
	return known
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace = separator, -1, separator != '\t'
	return rows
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

// readCSV starts at the header, which has so many lines above it.
func (f Reader) readCSV(r io.Reader, separator rune, above int, known columns) error {
	limited := &io.LimitedReader{R: r, N: maxLineBytes}
	rows := newCSV(limited, separator)
	var header []string
	var all []column
	for ; ; limited.N = maxLineBytes {
		cells, err := rows.Read()
		if limited.N == 0 {
			return fmt.Errorf("a row is over %d MiB; is a quote left open?", maxLineBytes>>20)
		} else if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf(`line %d: %w; a cell with a quote in it is written "a ""b"" c"`, above+syntax.StartLine, syntax.Err)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := rows.FieldPos(0)
		var value []byte
		switch line += above; {
		case !utf8.ValidString(strings.Join(cells, "")):
			err = errors.New("it is not UTF-8; save the file as CSV UTF-8")
		case header == nil:
			header = cells
			all, err = f.columnsOf(header, known)
		case !slices.EqualFunc(cells, header, func(a, b string) bool { return strings.TrimPrefix(a, "\uFEFF") == b }): // files joined end to end repeat it
			value, err = f.event(all, cells)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if value != nil {
			if err := f.Each(line, value); err != nil {
				return err
			}
		}
	}
}

func (f Reader) columnsOf(header []string, known columns) (all []column, _ error) {
	var unread []string
	for _, name := range header {
		c := known[fold(name)]
		if c.field == "" {
			c.path, unread = spelling.Path(strings.TrimSpace(name)), append(unread, name)
		} else if slices.ContainsFunc(all, func(other column) bool { return slices.Equal(other.path, c.path) }) {
			return nil, fmt.Errorf("two columns are named %q", name)
		}
		all = append(all, c)
	}
	if !slices.ContainsFunc(all, func(c column) bool { return c.field == "ts" }) {
		f.Warn(fmt.Sprintf("no column is ts, so the events take the time at which they are sent; if it is among %q, set fields.ts", unread))
	}
	return all, nil
}

// event returns nil for an empty row.
func (f Reader) event(all []column, cells []string) ([]byte, error) {
	if len(cells) > len(all) && strings.TrimSpace(strings.Join(cells[len(all):], "")) != "" {
		return nil, fmt.Errorf("it has %d cells, and the header has %d; quote a cell that holds the separator", len(cells), len(all))
	}
	event := map[string]any{}
	for i, cell := range cells[:min(len(cells), len(all))] {
		text, err := f.clean(all[i].field, cell)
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

// What spreadsheets and data frames make of numbers.
var (
	keptAsText = regexp.MustCompile(`^="(.*)"$`)
	rounded    = regexp.MustCompile(`^\d([.,]\d+)?[Ee]\+\d+$`)
	serialDay  = regexp.MustCompile(`^[1-9]\d{4}([.,]\d+)?$`)
	asFloat    = regexp.MustCompile(`^(-?\d+)[.,]00?$`)
	grouped    = regexp.MustCompile(`^\d{1,3}([,' \x{a0}\x{202f}]\d{3})+$`)

	noValue = []string{"NULL", "null", `\N`, "NaN", "N/A", "#N/A"}
	numeric = []string{"user", "target", "id", "count"}
)

func (f Reader) clean(field, cell string) (string, error) {
	if field == "" || field == "text" {
		return cell, nil
	}
	if narrow := width.Narrow.String(cell); field == "ts" || slices.Contains(numeric, field) && strings.Trim(narrow, "0123456789 ") == "" {
		cell = narrow // East Asian keyboards have full-width digits
	}
	switch cell = keptAsText.ReplaceAllString(strings.TrimSpace(cell), "$1"); {
	case slices.Contains(noValue, cell):
		return "", nil
	case rounded.MatchString(cell):
		return "", errors.New("was rounded by a spreadsheet; format the column as text, and save it again")
	case field == "ts" && serialDay.MatchString(cell):
		return "", errors.New("is a spreadsheet's number for a day; format the column as a date, and save it again")
	case field == "ts":
		// Settled here, so that the worker needs no date_order of its own.
		return spelling.YearFirst(cell, f.Config.DateOrder)
	case !slices.Contains(numeric, field):
		return cell, nil
	case grouped.MatchString(cell):
		return "", errors.New("has a thousands separator; format the column without one, and save it again")
	}
	return asFloat.ReplaceAllString(cell, "$1"), nil
}
