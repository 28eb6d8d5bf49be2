package json

import (
	"bytes"

	"github.com/headcount/headcount/internal/format"
)

// Item returns one of the values that Several gave. A string's text lasts until the next Read.
func (f *Format) Item(text []byte) format.Value {
	var item slot
	_, typ := f.value(text, 0, nil, 0)
	if item.set(text, typ, true); typ == format.Raw {
		f.Finish(&item.Value)
	}
	return item.Value
}

// mostQuotings is past any accident. Each doubles the backslashes, but one that is written \u005c need not.
const mostQuotings = 4

// Unquote returns the events that were serialised more than once, so that each is a string. It returns nil for any other text.
// Several strings give a line each. The result is new memory.
func Unquote(text []byte) []byte {
	for range mostQuotings {
		if text = contents(text); bytes.HasPrefix(text, []byte("{")) || bytes.HasPrefix(text, []byte("[")) {
			return text
		}
	}
	return nil
}

// contents takes strings with only spaces between them, and returns nil for anything else.
func contents(text []byte) (lines []byte) {
	text = bytes.TrimPrefix(text, byteOrderMark)
	for i := skipSpace(text, 0); i < len(text); i = skipSpace(text, i) {
		start := i
		if text[i] != '"' {
			return nil
		}
		if i, _ = scanString(text, i); i < 0 {
			return nil
		}
		lines = append(appendUnescaped(lines, text[start+1:i-1]), '\n')
	}
	return bytes.Trim(bytes.TrimPrefix(lines, byteOrderMark), spaces)
}
