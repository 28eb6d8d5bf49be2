// Package table prints a query's answer for people or for programs.
package table

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// Formats are the values that Write takes.
var Formats = []string{"table", "json", "csv"}

// Table is named columns of strings, numbers, booleans and lists of them.
type Table struct {
	Columns []string
	Rows    [][]any
}

// Start is for a table that is being filled.
func (t *Table) Start(columns []string) { t.Columns, t.Rows = columns, nil }

// Add never fails.
func (t *Table) Add(row []any) error {
	t.Rows = append(t.Rows, row)
	return nil
}

// Column returns the cells of a column that the table has.
func (t Table) Column(name string) []any {
	at := slices.Index(t.Columns, name)
	cells := make([]any, len(t.Rows))
	for i, row := range t.Rows {
		cells[i] = row[at]
	}
	return cells
}

// Write prints the table in one of Formats.
func (t Table) Write(w io.Writer, format string) error { return t.Copy(NewWriter(w, format)) }

// Output takes a table row by row.
type Output interface {
	Start(columns []string)
	Add(row []any) error
	Close() error
}

// Copy passes the whole table to out, and closes that.
func (t Table) Copy(out Output) error {
	out.Start(t.Columns)
	for _, row := range t.Rows {
		if err := out.Add(row); err != nil {
			return err
		}
	}
	return out.Close()
}

// Nobody reads more rows than this, and to rule them all they would have to be held.
const maxRuledRows = 10_000

// Writer prints rows as they come.
type Writer struct {
	out    *bufio.Writer
	csv    *csv.Writer
	format string
	held   Table
	rows   int
}

// NewWriter takes one of Formats. Call Start, then Add, then Close.
func NewWriter(w io.Writer, format string) *Writer {
	out := bufio.NewWriter(w)
	return &Writer{out: out, csv: csv.NewWriter(out), format: format}
}

// Start names the columns. Here and below, the buffer keeps a write's error for the next.
func (w *Writer) Start(columns []string) {
	w.held.Columns = columns
	switch w.format {
	case "csv":
		_ = w.csv.Write(columns)
	case "json":
		_ = w.out.WriteByte('[')
	}
}

// Add keeps the row, or prints it.
func (w *Writer) Add(row []any) (err error) {
	w.rows++
	switch w.format {
	case "csv":
		return w.addCSV(row)
	case "json":
		return w.addJSON(row)
	}
	w.held.Rows = append(w.held.Rows, row)
	if w.rows <= maxRuledRows {
		return nil
	}
	if len(w.held.Rows) > 1 {
		_, _ = fmt.Fprintln(w.out, strings.Join(w.held.Columns, "\t"))
	}
	for _, row := range w.held.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Printable(fmt.Sprint(cell))
		}
		_, err = fmt.Fprintln(w.out, strings.Join(cells, "\t"))
	}
	w.held.Rows = nil
	return err
}

// Close prints what is left.
func (w *Writer) Close() error {
	switch {
	case w.format == "csv":
		w.csv.Flush()
	case w.format == "json":
		_, _ = w.out.WriteString("\n]\n")
	case w.rows <= maxRuledRows:
		_, _ = fmt.Fprintln(w.out, w.held.ruled())
	}
	return w.out.Flush()
}

func (t Table) ruled() string {
	out := pretty.NewWriter()
	out.SetStyle(pretty.StyleLight)
	out.Style().Format.Header = text.FormatDefault
	header := make(pretty.Row, len(t.Columns))
	for i, name := range t.Columns {
		header[i] = name
	}
	out.AppendHeader(header)
	for _, cells := range t.Rows {
		row := make(pretty.Row, len(cells))
		for i, cell := range cells {
			row[i] = cell
			if cell == nil {
				row[i] = ""
			} else if s, ok := cell.(string); ok {
				row[i] = Printable(s)
			}
		}
		out.AppendRow(row)
	}
	return out.Render()
}

// Printable quotes text that could steer a terminal.
func Printable(s string) string {
	if !utf8.ValidString(s) || strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(s)
	}
	return s
}

// addJSON prints an object, keeping the columns' order.
func (w *Writer) addJSON(row []any) error {
	out := w.out.AvailableBuffer()
	if w.rows > 1 {
		out = append(out, ',')
	}
	out = append(out, "\n {"...)
	for i, cell := range row {
		value, err := json.Marshal(cell)
		if err != nil {
			return err
		}
		if i > 0 {
			out = append(out, ", "...)
		}
		out = fmt.Appendf(out, "%q: %s", w.held.Columns[i], value)
	}
	_, err := w.out.Write(append(out, '}'))
	return err
}

func (w *Writer) addCSV(row []any) error {
	record := make([]string, len(row))
	for i, cell := range row {
		if s, ok := cell.(string); ok && looksLikeFormula(s) {
			record[i] = "'" + s
		} else if cell != nil {
			record[i] = fmt.Sprint(cell)
		}
	}
	return w.csv.Write(record)
}

// looksLikeFormula reports whether a spreadsheet would run the text. A negative id is only a number.
func looksLikeFormula(s string) bool {
	return s != "" && strings.ContainsRune("=+-@\t\r", rune(s[0])) && (s[0] != '-' || strings.Trim(s[1:], "0123456789") != "")
}
