package json

import (
	"bytes"

	"github.com/headcount/headcount/internal/format"
)

const spaces = " \t\r\n"

// Several appends the events of a record that is an array, objects one after another, or lines of which some are objects.
// Ok is false for any other record. It fills no Value, and stops once it has appended more than most.
func (f *Format) Several(dst [][]byte, record []byte, most int) (_ [][]byte, ok bool) {
	record = bytes.Trim(bytes.TrimPrefix(record, byteOrderMark), spaces)
	if events, ok := f.appendValues(dst, record, len(dst)+most); ok || !f.hasLines(record) {
		return events, ok
	}
	for line := range bytes.Lines(record) {
		if line = bytes.Trim(line, spaces); len(line) > 0 && most >= 0 {
			dst = append(dst, line)
			most--
		}
	}
	return dst, true
}

// appendValues takes objects and arrays with only spaces between them, and gives the items of an array in its place.
func (f *Format) appendValues(dst [][]byte, text []byte, most int) (_ [][]byte, ok bool) {
	for i := 0; i < len(text) && len(dst) <= most; i = skipSpace(text, i) {
		start, typ := i, format.Array
		if text[i] == '[' {
			dst, i = f.appendItems(dst, text, i, most)
		} else if i, typ = f.value(text, i, nil, 0); i >= 0 {
			dst = append(dst, text[start:i])
		}
		if i < 0 || typ < format.Array {
			return nil, false
		}
	}
	return dst, len(text) > 0
}

// appendItems returns an index as the functions of scan.go do.
func (f *Format) appendItems(dst [][]byte, text []byte, i, most int) ([][]byte, int) {
	if i = skipSpace(text, i+1); i < len(text) && text[i] == ']' {
		return dst, i + 1
	}
	for len(dst) <= most {
		end, _ := f.value(text, i, nil, 0)
		if end < 0 {
			return nil, end
		}
		dst = append(dst, text[i:end])
		switch i = skipSpace(text, end); {
		case i < len(text) && text[i] == ']':
			return dst, i + 1
		case i == len(text) || text[i] != ',':
			return nil, ^i
		}
		i = skipSpace(text, i+1)
	}
	return dst, len(text)
}

// hasLines is not misled by a broken object or array that is printed over several lines.
func (f *Format) hasLines(text []byte) bool {
	first, _, several := bytes.Cut(text, []byte("\n"))
	first = bytes.Trim(first, spaces)
	if !several || bytes.HasSuffix(first, []byte("[")) || bytes.HasSuffix(first, []byte("{")) {
		return false
	}
	for line := range bytes.Lines(text) {
		if end, typ := f.value(line, 0, nil, 0); end >= 0 && typ == format.Object && skipSpace(line, end) == len(line) {
			return true
		}
	}
	return false
}
