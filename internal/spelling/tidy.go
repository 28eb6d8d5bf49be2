package spelling

import (
	"bytes"
	"encoding/binary"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Tidy gives a key, an id, a site or a dimension's value the one spelling in which it is counted from the third reader on.
// It is composed (NFC) and has no spaces around it, and a UUID is in lower case. Any other letter case stays.
func Tidy(text string) string { return string(AppendTidy(nil, []byte(text))) }

// AppendTidy is Tidy for bytes.
func AppendTidy(dst, text []byte) []byte {
	text = bytes.TrimFunc(text, isPadding)
	if !IsUUID(text) {
		return AppendComposed(dst, text)
	}
	for _, c := range text {
		dst = append(dst, c|lowerCaseBit)
	}
	return dst
}

// AppendComposed appends text in which each letter and its accents are one character, wherever Unicode has one for them.
func AppendComposed(dst, text []byte) []byte {
	if norm.NFC.QuickSpan(text) == len(text) {
		return append(dst, text...)
	}
	return append(dst, norm.NFC.Bytes(text)...) // its own Append would join an accent to what dst ends with
}

// isPadding also takes the spaces that have no width, and the zeros that fill a field of fixed length.
func isPadding(r rune) bool { return unicode.IsSpace(r) || r == '\u200B' || r == '\uFEFF' || r == 0 }

const (
	uuidLength = 36
	// lowerCaseBit is set in lower-case letters, digits and the hyphen.
	lowerCaseBit = 0x20
	ones, highs  = 0x0101010101010101, 0x8080808080808080
)

// IsUUID takes the form with hyphens, in any letter case.
func IsUUID(text []byte) bool {
	if len(text) != uuidLength {
		return false
	}
	for i, c := range text {
		isHex := c-'0' <= 9 || c|lowerCaseBit-'a' <= 'f'-'a'
		if wantsHyphen := i == 8 || i == 13 || i == 18 || i == 23; wantsHyphen != (c == '-') || !wantsHyphen && !isHex {
			return false
		}
	}
	return true
}

// IsPlain is a quick test that Tidy leaves some text as it is. It takes most ASCII, and nothing else.
func IsPlain(text []byte) bool {
	n := len(text)
	if n == 0 || text[0] <= ' ' || text[n-1] <= ' ' {
		return false
	}
	le := binary.LittleEndian
	switch {
	case n < 4:
		return text[0]|text[n/2]|text[n-1] < utf8.RuneSelf
	case n < 8:
		return uint64(le.Uint32(text)|le.Uint32(text[n-4:]))&highs == 0
	case n <= 16:
		return (le.Uint64(text)|le.Uint64(text[n-8:]))&highs == 0
	case n == uuidLength:
		a, b, c, d, e := le.Uint64(text), le.Uint64(text[8:]), le.Uint64(text[16:]), le.Uint64(text[24:]), le.Uint64(text[28:])
		return (a|b|c|d|e)&highs == 0 && (^(a&b&c&d&e)&(lowerCaseBit*ones) == 0 || text[8] != '-')
	}
	some := le.Uint64(text[n-8:])
	for ; len(text) > 8; text = text[8:] {
		some |= le.Uint64(text)
	}
	return some&highs == 0
}
