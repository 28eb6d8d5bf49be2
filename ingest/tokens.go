package ingest

import (
	"encoding/binary"
	"math/bits"
)

// JSON's scalars, read eight bytes at a time. The indexes follow the convention of json.go.

const ones, highs = 0x0101010101010101, 0x8080808080808080

var le = binary.LittleEndian

// plainBytes counts the bytes of w before the first quote, backslash, control or non-ASCII byte.
func plainBytes(w uint64) int {
	return bits.TrailingZeros64((((w^'"'*ones)-ones)|((w^'\\'*ones)-ones)|(w-' '*ones)|w)&highs) / 8
}

// digitBytes counts the digits at the start of w.
func digitBytes(w uint64) int {
	return bits.TrailingZeros64(((w-'0'*ones)|(w+(0x7f-'9')*ones)|w)&highs) / 8
}

// shortString returns a plain string of up to eight bytes as a word. Size is negative for any other.
func shortString(b []byte, i int) (word uint64, size int) {
	if b = b[i+1:]; len(b) > 8 {
		word = le.Uint64(b)
		if size = plainBytes(word); b[size] == '"' {
			return word &^ (^uint64(0) << (8 * uint(size))), size
		}
	}
	return 0, -1
}

func scanWord(b []byte, i int, word string) int {
	if len(b)-i < len(word) || string(b[i:i+len(word)]) != word {
		return ^i
	}
	return i + len(word)
}

func scanNumber(b []byte, i int) (int, valueKind) {
	kind := integer
	if b[i] == '-' {
		i++
	}
	if i < len(b) && b[i] == '0' {
		i++
	} else if i = scanDigits(b, i); i < 0 {
		return i, absent
	}
	if i < len(b) && b[i] == '.' {
		if i, kind = scanDigits(b, i+1), fraction; i < 0 {
			return i, absent
		}
	}
	if i < len(b) && b[i]|0x20 == 'e' {
		if i++; i < len(b) && (b[i] == '+' || b[i] == '-') {
			i++
		}
		return scanDigits(b, i), fraction
	}
	return i, kind
}

// scanDigits wants at least one.
func scanDigits(b []byte, start int) int {
	i := start
	for ; i+8 <= len(b); i += 8 {
		if n := digitBytes(le.Uint64(b[i:])); n < 8 {
			if i += n; i == start {
				return ^i
			}
			return i
		}
	}
	for i < len(b) && b[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

func scanString(b []byte, i int) (int, valueKind) {
	kind := plainString
	for i++; i < len(b); {
		if i+8 <= len(b) {
			n := plainBytes(le.Uint64(b[i:]))
			if n == 8 {
				i += 8
				continue
			}
			i += n
		} else if len(b) >= 8 {
			i += plainBytes(le.Uint64(b[len(b)-8:]) >> (8 * uint(i+8-len(b)))) // the zeros shifted in stop it
			if i == len(b) {
				break
			}
		}
		switch c := b[i]; {
		case c == '"':
			return i + 1, kind
		case c == '\\':
			_, size := readEscape(b[i:])
			if size == 0 {
				return ^i, absent
			}
			i, kind = i+size, rawString
		case c < ' ':
			return ^i, absent
		case c >= 0x80:
			for kind = rawString; i < len(b) && b[i] >= 0x80; {
				i++
			}
		default:
			i++
		}
	}
	return ^i, absent
}
