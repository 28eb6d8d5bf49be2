package erasure

import (
	"bytes"
	"encoding/json"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/headcount/headcount/internal/format/decimal"
	"github.com/headcount/headcount/internal/spelling"
)

// escapes is a run of JSON's, so that a pair of surrogates stays together, or one of an address's.
var escapes = regexp.MustCompile(`(\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+|%[0-9a-fA-F]{2}`)

// inText passes on each piece of a record's text that could be an erased id as a word of its own, so 7 is not found in 17.
// The text need not parse. It may spell the id decomposed, as a float, or with escapes, even those of JSON inside a string.
func (s *Set) inText(text []byte, each func(id []byte)) {
	for _, found := range floats.FindAllSubmatchIndex(text, -1) {
		if n, whole := decimal.Whole(text[found[2]:found[3]]); whole && endOfValue.Match(text[found[1]:]) {
			each(strconv.AppendInt(nil, n, 10))
		}
	}
	const mostNested = 4
	for range mostNested {
		s.words(text, each)
		if composed := spelling.AppendComposed(nil, text); !bytes.Equal(composed, text) {
			s.words(composed, each)
		}
		unescaped := escapes.ReplaceAllFunc(text, unescape)
		if len(unescaped) == len(text) {
			return
		}
		text = unescaped
	}
}

// floats finds one where JSON has a value, if endOfValue follows.
var (
	floats     = regexp.MustCompile(`[:\[,]\s*(-?\d+[.eE][\d.eE+]+)`)
	endOfValue = regexp.MustCompile(`^\s*[,}\]]`)
)

// unescape takes a match of escapes, which allows nothing that could fail.
func unescape(escaped []byte) []byte {
	var text string
	if escaped[0] == '%' {
		text, _ = url.PathUnescape(string(escaped))
	} else {
		_ = json.Unmarshal([]byte(`"`+string(escaped)+`"`), &text)
	}
	return []byte(text)
}

// words passes on each piece that is as long as an erased id, since the ids themselves are not known.
// A long one is found even with a letter or digit on one side.
func (s *Set) words(text []byte, each func(id []byte)) {
	for start := range text {
		for _, length := range s.lengths {
			end := start + int(length)
			if end > len(text) {
				break
			}
			opens, closes := isBoundary(text, start), isBoundary(text, end)
			apart := opens && closes || (opens || closes) && length >= distinctLength
			if apart && !inDate(text, start, end) {
				each(text[start:end])
			}
		}
	}
}

// inDate reports whether a piece is a short number that is joined to another, as in a date, a time or a version.
func inDate(text []byte, start, end int) bool {
	const yearDigits = 4
	joins := func(mark, beyond int) bool {
		return beyond >= 0 && beyond < len(text) && isDigit(text[beyond]) && strings.IndexByte("-/.:", text[mark]) >= 0
	}
	return end-start <= yearDigits && (isDigit(text[start]) && joins(start-1, start-2) || isDigit(text[end-1]) && joins(end, end+1))
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isBoundary(text []byte, i int) bool {
	return i == 0 || i == len(text) || !isAlphanumeric(text[i-1]) || !isAlphanumeric(text[i])
}

func isAlphanumeric(b byte) bool { return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'z' }
