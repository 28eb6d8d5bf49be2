package ingest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// This scanner validates a JSON text and picks out the wanted fields in one pass with no
// allocation. Parsing is the largest cost an event has, and general decoders take three times as long.
// Each function takes the index where its token starts and returns the index after it, or the
// complement of the index of the fault.

const maxDepth = 100

var (
	errDepth     = fmt.Errorf("the JSON is nested more than %d deep", maxDepth)
	errNotObject = errors.New("the record is not a JSON object")
)

type valueKind uint8

const (
	absent valueKind = iota // or null
	plainString
	rawString // has escapes or bytes past ASCII
	integer
	fraction
	boolean
	array
	object
)

var kindNames = [...]string{fraction: "a fraction", boolean: "a boolean", array: "an array", object: "an object"}

type value struct {
	text  []byte // a string's has no quotes
	kind  valueKind
	exact bool // its name matched in letter case too
}

type scanner struct {
	values  []value // by node
	scratch []byte
	tooDeep bool
}

// scan checks a whole JSON object and stores the values of root's descendants.
func (s *scanner) scan(b []byte, root *node) error {
	s.tooDeep = false
	i := skipSpace(b, 0)
	if i == len(b) || b[i] != '{' {
		return errNotObject
	}
	if i = s.object(b, i, root, 1); i >= 0 {
		if i = skipSpace(b, i); i == len(b) {
			return nil
		}
		i = ^i
	}
	if s.tooDeep {
		return errDepth
	}
	if ^i >= len(b) {
		return errors.New("invalid JSON: it ends too soon")
	}
	return fmt.Errorf("invalid JSON at byte %d", ^i+1)
}

func skipSpace(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\n' || b[i] == '\t' || b[i] == '\r') {
		i++
	}
	return i
}

// object stores the members that n has children for. n may be nil.
func (s *scanner) object(b []byte, i int, n *node, depth int) int {
	if i = skipSpace(b, i+1); i < len(b) && b[i] == '}' {
		return i + 1
	}
	for {
		if i >= len(b) || b[i] != '"' {
			return ^i
		}
		end, kind := scanString(b, i)
		if end < 0 {
			return end
		}
		var child *node
		name := b[i+1 : end-1]
		if n != nil {
			if kind == rawString {
				name = s.unescape(name)
			}
			child = n.child(name)
		}
		if i = skipSpace(b, end); i >= len(b) || b[i] != ':' {
			return ^i
		}
		if i = skipSpace(b, i+1); child == nil {
			i, _ = s.value(b, i, nil, depth)
		} else {
			i = s.member(b, i, name, child, depth)
		}
		if i < 0 {
			return i
		}
		if i = skipSpace(b, i); i < len(b) && b[i] == '}' {
			return i + 1
		}
		if i >= len(b) || b[i] != ',' {
			return ^i
		}
		i = skipSpace(b, i+1)
	}
}

// member stores a value under n and its twins. A name in the configured case beats any other; else the last wins.
func (s *scanner) member(b []byte, i int, name []byte, n *node, depth int) (end int) {
	for ; n != nil && end >= 0; n = n.twin {
		v, exact := &s.values[n.index], string(name) == n.name
		if v.exact && !exact {
			end, _ = s.value(b, i, nil, depth)
			continue
		}
		var inner *node
		if n.last > n.index {
			inner = n
			clear(s.values[n.index+1 : n.last+1])
		}
		var kind valueKind
		if end, kind = s.value(b, i, inner, depth); end < 0 {
			break
		}
		v.text, v.kind, v.exact = b[i:end], kind, exact
		if kind == plainString || kind == rawString {
			v.text = b[i+1 : end-1]
		}
	}
	return end
}

func (s *scanner) value(b []byte, i int, n *node, depth int) (int, valueKind) {
	if i >= len(b) {
		return ^i, absent
	}
	switch b[i] {
	case '"':
		return scanString(b, i)
	case '{', '[':
		if depth >= maxDepth {
			s.tooDeep = true
			return ^i, absent
		}
		if b[i] == '{' {
			return s.object(b, i, n, depth+1), object
		}
		return s.array(b, i, depth+1), array
	case 't':
		return scanWord(b, i, "true"), boolean
	case 'f':
		return scanWord(b, i, "false"), boolean
	case 'n':
		return scanWord(b, i, "null"), absent
	}
	return scanNumber(b, i)
}

func (s *scanner) array(b []byte, i, depth int) int {
	if i = skipSpace(b, i+1); i < len(b) && b[i] == ']' {
		return i + 1
	}
	for {
		if i, _ = s.value(b, i, nil, depth); i < 0 {
			return i
		}
		if i = skipSpace(b, i); i < len(b) && b[i] == ']' {
			return i + 1
		}
		if i >= len(b) || b[i] != ',' {
			return ^i
		}
		i = skipSpace(b, i+1)
	}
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
	for i < len(b) && b[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

func scanString(b []byte, i int) (int, valueKind) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	kind := plainString
	for i++; i < len(b); {
		if i+8 <= len(b) {
			// The lowest high bit marks the first quote, backslash, control or non-ASCII byte.
			w := binary.LittleEndian.Uint64(b[i:])
			stop := (((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones) | (w - ' '*ones) | w) & highs
			if stop == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(stop) / 8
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
