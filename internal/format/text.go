package format

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"
)

// Valid returns text with U+FFFD for each byte that is not UTF-8, as JSON is read.
func Valid(text []byte) []byte {
	if IsValid(text) {
		return text
	}
	return []byte(string([]rune(string(text))))
}

// IsValid is utf8.Valid, but quicker for the short texts in ASCII that most values are.
func IsValid(text []byte) bool {
	if n := len(text); n >= 8 && n <= 16 {
		const highs = 0x8080808080808080
		if (binary.LittleEndian.Uint64(text)|binary.LittleEndian.Uint64(text[n-8:]))&highs == 0 {
			return true
		}
	}
	return utf8.Valid(text)
}

// IsText reports whether bytes of no stated type stand for themselves. Others are spelled in hex.
func IsText(b []byte) bool { return utf8.Valid(b) && !bytes.ContainsFunc(b, unicode.IsControl) }

// MayHoldObject reports whether a path can lead on into a string.
func MayHoldObject(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(text, " \t\r\n"), []byte("{"))
}

// needsNoEscape marks the bytes of ASCII that stand for themselves in a JSON string.
var needsNoEscape = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// AppendString appends text as a JSON string.
func AppendString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	if !slices.ContainsFunc(text, func(c byte) bool { return !needsNoEscape[c] }) {
		return append(append(dst, text...), '"')
	}
	for _, c := range Valid(text) {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
