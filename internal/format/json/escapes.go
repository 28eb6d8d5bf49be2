package json

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapedLetters may follow a backslash, and so may a u with four hex digits.
const escapedLetters = `/"\bfnrt`

// readEscape reads the escape at the start of b. Size is 0 when it is not valid.
func readEscape(b []byte) (r rune, size int) {
	if len(b) < 2 || b[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(escapedLetters, b[1]); i >= 0 {
		return rune("/\"\\\b\f\n\r\t"[i]), 2
	}
	var unit [2]byte
	if b[1] != 'u' || len(b) < 6 {
		return 0, 0
	}
	if _, err := hex.Decode(unit[:], b[2:6]); err != nil {
		return 0, 0
	}
	return rune(binary.BigEndian.Uint16(unit[:])), 6
}

// unescape returns a scanned string as valid UTF-8. As in encoding/json, half a surrogate pair
// and each invalid byte become U+FFFD. The result lasts until the scratch is reset.
func (s *scanner) unescape(b []byte) []byte {
	if bytes.IndexByte(b, '\\') < 0 && utf8.Valid(b) {
		return b
	}
	start := len(s.scratch)
	s.scratch = appendUnescaped(s.scratch, b)
	return s.scratch[start:]
}

func appendUnescaped(dst, b []byte) []byte {
	for len(b) > 0 {
		if len(b) >= 8 {
			word := le.Uint64(b)
			plain := plainBytes(word)
			dst, b = le.AppendUint64(dst, word)[:len(dst)+plain], b[plain:]
			if plain == 8 {
				continue
			}
		}
		if len(b) >= 2 && b[0] == '\\' && (b[1] == '"' || b[1] == '/') { // by far the most common
			dst, b = append(dst, b[1]), b[2:]
			continue
		}
		r, size := readEscape(b)
		if size == 0 {
			r, size = utf8.DecodeRune(b)
		} else if utf16.IsSurrogate(r) {
			low, lowSize := readEscape(b[size:])
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				size += lowSize
			}
		}
		dst, b = utf8.AppendRune(dst, r), b[size:]
	}
	return dst
}
