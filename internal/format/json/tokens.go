package json

import (
	"encoding/binary"
	"math/bits"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/digits"
)

// JSON's scalars, read eight bytes at a time. The indexes follow the convention of scan.go.

const ones, highs = 0x0101010101010101, 0x8080808080808080

var le = binary.LittleEndian

// plainBytes counts the bytes of w before the first quote, backslash, control or non-ASCII byte.
func plainBytes(w uint64) int {
	return bits.TrailingZeros64((((w^'"'*ones)-ones)|((w^'\\'*ones)-ones)|(w-' '*ones)|w)&highs) / 8
}

func scanWord(b []byte, i int, word string) int {
	if len(b)-i < len(word) || string(b[i:i+len(word)]) != word {
		return ^i
	}
	return i + len(word)
}

func scanNumber(b []byte, i int) (int, format.Type) {
	typ := format.Integer
	if b[i] == '-' {
		i++
	}
	if i < len(b) && b[i] == '0' {
		i++
	} else if i = digits.Skip(b, i); i < 0 {
		return i, format.Absent
	}
	if i < len(b) && b[i] == '.' {
		typ = format.Fraction
		i = digits.Skip(b, i+1)
		if i < 0 {
			return i, format.Absent
		}
	}
	if i < len(b) && b[i]|0x20 == 'e' {
		i++
		if i < len(b) && (b[i] == '+' || b[i] == '-') {
			i++
		}
		return digits.Skip(b, i), format.Fraction
	}
	return i, typ
}

func scanString(b []byte, i int) (int, format.Type) {
	typ := format.String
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
			return i + 1, typ
		case c == '\\':
			_, size := readEscape(b[i:])
			if size == 0 {
				return ^i, format.Absent
			}
			i, typ = i+size, format.Raw
		case c < ' ':
			return ^i, format.Absent
		case c >= 0x80:
			for typ = format.Raw; i < len(b) && b[i] >= 0x80; {
				i++
			}
		default:
			i++
		}
	}
	return ^i, format.Absent
}
