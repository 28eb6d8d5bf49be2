package eventfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
)

func newCSV(r io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace = separator, -1, separator != '\t'
	return rows
}

// eachRow reads CSV that has so many lines above it. It is strict, as a quote that is never closed would swallow the rest of the rows.
func eachRow(r io.Reader, separator rune, above int, each func(line int, cells []string) error) error {
	limited := &rowLimit{from: r, separator: byte(separator)}
	rows := newCSV(limited, separator)
	for {
		limited.bytes, limited.separators = 0, 0
		cells, err := rows.Read()
		if limited.passed != nil {
			return limited.passed
		} else if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf(`line %d: %w; a cell with a quote in it is written "a ""b"" c"`, above+syntax.StartLine, syntax.Err)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := rows.FieldPos(0)
		if err := each(above+line, cells); err != nil {
			return err
		}
	}
}

// maxSeparators is eight times the columns of a spreadsheet. The CSV parser takes about 75 bytes for each cell, even an empty one.
const maxSeparators = 1 << 17

// rowLimit fails a read once the row that is being parsed is too large.
type rowLimit struct {
	from              io.Reader
	separator         byte
	bytes, separators int // since the row began, give or take the parser's buffer
	passed            error
}

func (l *rowLimit) Read(p []byte) (int, error) {
	switch {
	case l.bytes > maxLineBytes:
		l.passed = fmt.Errorf("a row is over %d MiB; is a quote left open?", maxLineBytes>>20)
	case l.separators > maxSeparators:
		l.passed = fmt.Errorf("a row has %q over %d times; is a quote left open, or are the line ends missing?", l.separator, maxSeparators)
	}
	if l.passed != nil {
		return 0, l.passed
	}
	n, err := l.from.Read(p)
	l.bytes += n
	l.separators += bytes.Count(p[:n], []byte{l.separator})
	return n, err
}
