package json

import (
	"errors"
	"fmt"

	"github.com/headcount/headcount/internal/format"
)

// Each function takes the index where its token starts. It returns the index after it, or the complement of the index of the fault.

var (
	errDepth = fmt.Errorf("the JSON is nested more than %d deep", format.MaxDepth)
	// ErrNotObject is how Read refuses a record that does not even start as one.
	ErrNotObject = errors.New("the record is not a JSON object")
)

// slot holds the value of one node.
type slot struct {
	format.Value
	exact bool // its name matched in letter case too
}

type scanner struct {
	root    node
	slots   []slot // by node
	scratch []byte
	tooDeep bool
	learnt  memory
}

// scan checks a whole JSON object and stores the values that are bound.
func (s *scanner) scan(b []byte) error {
	s.tooDeep = false
	i := skipSpace(b, 0)
	if i == len(b) || b[i] != '{' {
		return ErrNotObject
	}
	if s.learnt.root == nil {
		s.learnt.root = s.learnt.enter(entry{node: &s.root, depth: 1})
	}
	if i = s.walk(s.learnt.root, b, i+1); i >= 0 {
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
	return s.walk(s.learnt.enter(entry{node: n, depth: depth}), b, i+1)
}

func (v *slot) set(token []byte, typ format.Type, exact bool) {
	if typ == format.String || typ == format.Raw {
		token = token[1 : len(token)-1]
	}
	v.Text, v.Type, v.exact = token, typ, exact
}

// member stores a value under n and its twins. A name in the configured case beats any other; else the last wins.
func (s *scanner) member(b []byte, i int, name []byte, n *node, depth int) (end int) {
	for ; n != nil && end >= 0; n = n.twin {
		v, exact := &s.slots[n.index], string(name) == n.name
		if v.exact && !exact {
			end, _ = s.value(b, i, nil, depth)
			continue
		}
		var inner *node
		if n.last > n.index {
			inner = n
			clear(s.slots[n.index+1 : n.last+1])
		}
		var typ format.Type
		if end, typ = s.value(b, i, inner, depth); end < 0 {
			break
		}
		v.set(b[i:end], typ, exact)
		if inner != nil && typ == format.Raw {
			s.embedded(s.unescape(v.Text), n, depth)
		}
	}
	return end
}

// embedded follows paths into text that holds a JSON object. If it holds none they are absent,
// as the record itself is sound.
func (s *scanner) embedded(b []byte, n *node, depth int) {
	below := s.slots[n.index+1 : n.last+1]
	clear(below)
	if i := skipSpace(b, 0); i < len(b) && b[i] == '{' {
		if i = s.object(b, i, n, depth+1); i < 0 || skipSpace(b, i) < len(b) {
			clear(below)
		}
	}
	s.tooDeep = false
}

func (s *scanner) value(b []byte, i int, n *node, depth int) (int, format.Type) {
	if i >= len(b) {
		return ^i, format.Absent
	}
	switch b[i] {
	case '"':
		return scanString(b, i)
	case '{', '[':
		if depth >= format.MaxDepth {
			s.tooDeep = true
			return ^i, format.Absent
		}
		if b[i] == '{' {
			return s.object(b, i, n, depth+1), format.Object
		}
		return s.walk(s.learnt.enter(entry{depth: depth + 1, isArray: true}), b, i+1), format.Array
	case 't':
		return scanWord(b, i, "true"), format.Boolean
	case 'f':
		return scanWord(b, i, "false"), format.Boolean
	case 'n':
		return scanWord(b, i, "null"), format.Absent
	}
	return scanNumber(b, i)
}
