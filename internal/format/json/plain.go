package json

import (
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/digits"
)

// A producer writes the same names every time, and most members are plain: their value is a whole number, or a string of ASCII
// with no escape. So the scanner remembers how members begin, and reads the plain ones in a tight loop.
// A beginning that it does not know, and all that is not plain, faults included, are left to scan.go.

// guess is how a member began in an earlier record: its name, the colon and any spaces.
type guess struct {
	words, masks [2]uint64
	length       int
	parent       *node
	into         *slot  // nil if no path leads to it
	next         *guess // what followed it last time, which is tried first
}

// guesses has the last two beginnings for each hash of a name's first letters.
type guesses [128][2]guess

// of takes the eight bytes from a name's opening quote on.
func (all *guesses) of(first uint64) *[2]guess {
	letters := first >> 8 &^ (^uint64(0) << (8 * uint(plainBytes(first>>8)) & 63))
	return &all[letters*0x9e3779b97f4a7c15>>57]
}

const guessBytes = 16

// learn notes the beginning of a member, unless storing its value takes more than that: child has children, or a rival in letter case.
func (s *scanner) learn(beginning, name []byte, parent, child *node) {
	simple := child == nil || child.last == child.index && child.twin == nil && child.name == string(name)
	if !simple || len(beginning) > guessBytes {
		return
	}
	var text, mask [guessBytes]byte
	for i, c := range beginning {
		text[i], mask[i] = c, 0xff
	}
	g := guess{length: len(beginning), parent: parent, next: &s.start}
	g.words = [2]uint64{le.Uint64(text[:]), le.Uint64(text[8:])}
	g.masks = [2]uint64{le.Uint64(mask[:]), le.Uint64(mask[8:])}
	if child != nil {
		g.into = &s.slots[child.index]
	}
	pair := s.guesses.of(g.words[0])
	pair[0], pair[1] = g, pair[0]
}

func (g *guess) fits(first, second uint64, parent *node) bool {
	return (first&g.masks[0]^g.words[0])|(second&g.masks[1]^g.words[1]) == 0 && g.parent == parent && g.length > 0
}

func (all *guesses) find(first, second uint64, parent *node) *guess {
	pair := all.of(first)
	for i := range pair {
		if pair[i].fits(first, second, parent) {
			return &pair[i]
		}
	}
	return nil
}

// plainMembers takes members of n, which may be nil, each with the comma or the brace after it. It returns the index after the last,
// and whether it stopped at a member whose beginning it knew.
func (s *scanner) plainMembers(b []byte, i int, n *node) (next int, guessed bool) {
	for last := s.last; i+9 <= len(b); {
		if b[i] == ' ' {
			i++
		}
		first, second := le.Uint64(b[i:i+8]), digits.WordAt(b, i+8)
		g := last.next
		if !g.fits(first, second, n) {
			if g = s.guesses.find(first, second, n); g == nil {
				return i, false
			}
			last.next = g
		}
		last, s.last = g, g
		start, typ := i+g.length, format.Integer
		var end, after int
		if start < len(b) && b[start] == '"' {
			start, typ = start+1, format.String
			end = skipPlain(b, start)
			if after = end + 1; after >= len(b) || b[end] != '"' {
				return i, true
			}
		} else {
			end = skipDigits(b, start)
			if after = end; end == start || after >= len(b) || b[start] == '0' && end > start+1 {
				return i, true
			}
		}
		if b[after] != ',' && b[after] != '}' {
			return i, true
		}
		if into := g.into; into != nil {
			into.Text, into.Type, into.exact = b[start:end], typ, true
		}
		if i = after + 1; b[after] == '}' {
			break
		}
	}
	return i, false
}

func skipPlain(b []byte, i int) int {
	for {
		n := plainBytes(digits.WordAt(b, i))
		if i += n; n < 8 {
			return i
		}
	}
}

func skipDigits(b []byte, i int) int {
	for {
		n := digits.Leading(digits.WordAt(b, i))
		if i += n; n < 8 {
			return i
		}
	}
}
