// Package table prints a query's answer for people or for programs.
package table

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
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
	Columns []string `json:"columns"`
	Rows    [][]any  `json:"rows"`
}

// Write prints the table in one of Formats.
func (t Table) Write(w io.Writer, format string) error {
	switch format {
	case "json":
		return t.writeJSON(w)
	case "csv":
		return t.writeCSV(w)
	}
	if len(t.Rows) > maxRuledRows {
		return t.writePlain(w)
	}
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
			if row[i] = cell; cell == nil {
				row[i] = ""
			} else if s, ok := cell.(string); ok {
				row[i] = Printable(s)
			}
		}
		out.AppendRow(row)
	}
	_, err := fmt.Fprintln(w, out.Render())
	return err
}

// Nobody reads more rows than this, and drawing the rules around them would take long.
const maxRuledRows = 10_000

func (t Table) writePlain(w io.Writer) error {
	out := []byte(strings.Join(t.Columns, "\t") + "\n")
	for _, row := range t.Rows {
		for _, cell := range row {
			out = append(append(out, Printable(fmt.Sprint(cell))...), '\t')
		}
		out[len(out)-1] = '\n'
	}
	_, err := w.Write(out)
	return err
}

// Printable quotes text that could steer a terminal.
func Printable(s string) string {
	if !utf8.ValidString(s) || strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(s)
	}
	return s
}

// writeJSON prints an array of objects, keeping the columns' order.
func (t Table) writeJSON(w io.Writer) error {
	out := []byte("[")
	for i, row := range t.Rows {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, "\n {"...)
		for j, cell := range row {
			value, err := json.Marshal(cell)
			if err != nil {
				return err
			}
			if j > 0 {
				out = append(out, ", "...)
			}
			out = fmt.Appendf(out, "%q: %s", t.Columns[j], value)
		}
		out = append(out, '}')
	}
	_, err := w.Write(append(out, "\n]\n"...))
	return err
}

func (t Table) writeCSV(w io.Writer) error {
	records := [][]string{t.Columns}
	for _, row := range t.Rows {
		record := make([]string, len(row))
		for i, cell := range row {
			if s, ok := cell.(string); ok && looksLikeFormula(s) {
				record[i] = "'" + s
			} else if cell != nil {
				record[i] = fmt.Sprint(cell)
			}
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

// looksLikeFormula reports whether a spreadsheet would run the text. A negative id is only a number.
func looksLikeFormula(s string) bool {
	return s != "" && strings.ContainsRune("=+-@\t\r", rune(s[0])) && (s[0] != '-' || strings.Trim(s[1:], "0123456789") != "")
}
