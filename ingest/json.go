package ingest

import (
	"errors"
	"fmt"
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
		var child *node
		var name []byte
		var known bool // child is a leaf with no twin, named exactly so
		if word, size := shortString(b, i); size >= 0 {
			if name, i = b[i+1:i+1+size], i+size+2; n != nil {
				if child = n.leaves[leafSlot(word)]; child != nil && child.word == word {
					known = true
				} else {
					child = n.child(name)
				}
			}
		} else {
			end, kind := scanString(b, i)
			if end < 0 {
				return end
			}
			if name, i = b[i+1:end-1], end; n != nil {
				if kind == rawString {
					name = s.unescape(name)
				}
				child = n.child(name)
			}
		}
		if i = skipSpace(b, i); i >= len(b) || b[i] != ':' {
			return ^i
		}
		if i = skipSpace(b, i+1); i >= len(b) {
			return ^i
		}
		if child != nil && !known {
			i = s.member(b, i, name, child, depth)
		} else {
			var kind valueKind
			start := i
			switch {
			case b[i] == '"':
				i, kind = scanString(b, i)
			case b[i]-'0' <= 9:
				i, kind = scanNumber(b, i)
			default:
				i, kind = s.value(b, i, nil, depth)
			}
			if known && i >= 0 {
				s.values[child.index].set(b[start:i], kind, true)
			}
		}
		if i < 0 {
			return i
		}
		if i = skipSpace(b, i); i >= len(b) {
			return ^i
		}
		if b[i] != ',' {
			if b[i] == '}' {
				return i + 1
			}
			return ^i
		}
		i = skipSpace(b, i+1)
	}
}

func (v *value) set(token []byte, kind valueKind, exact bool) {
	if kind == plainString || kind == rawString {
		token = token[1 : len(token)-1]
	}
	v.text, v.kind, v.exact = token, kind, exact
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
		if v.set(b[i:end], kind, exact); inner != nil && kind == rawString {
			s.embedded(s.unescape(v.text), n, depth)
		}
	}
	return end
}

// embedded follows paths into text that holds a JSON object. If it holds none they are absent,
// as the record itself is sound.
func (s *scanner) embedded(b []byte, n *node, depth int) {
	below := s.values[n.index+1 : n.last+1]
	clear(below)
	if i := skipSpace(b, 0); i < len(b) && b[i] == '{' {
		if i = s.object(b, i, n, depth+1); i < 0 || skipSpace(b, i) < len(b) {
			clear(below)
		}
	}
	s.tooDeep = false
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
