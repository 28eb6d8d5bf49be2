package times

import "github.com/headcount/headcount/internal/format/digits"

// scanner walks the text of a time.
type scanner struct {
	b []byte
	i int
}

func (t *scanner) accept(c byte) bool {
	if t.i < len(t.b) && t.b[t.i] == c {
		t.i++
		return true
	}
	return false
}

// number reads up to limit digits.
func (t *scanner) number(limit int) (n uint64, length int) {
	n, length = digits.Parse(t.b[t.i:min(t.i+limit, len(t.b))])
	t.i += length
	return n, length
}

// nanos reads the digits after a decimal point as billionths.
func (t *scanner) nanos() uint64 {
	n, length := t.number(9)
	t.number(maxTimeBytes) // finer digits are dropped
	for range 9 - length {
		n *= 10
	}
	return n
}
