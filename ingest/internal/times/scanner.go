package times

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
	for _, c := range t.b[t.i:] {
		if length == limit || c-'0' > 9 {
			break
		}
		n = n*10 + uint64(c-'0')
		length++
	}
	t.i += length
	return n, length
}

// billionths has the worth of the last digit after a decimal point, by how many there are.
var billionths = [...]uint64{0, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// nanos reads the digits after a decimal point as billionths.
func (t *scanner) nanos() uint64 {
	n, length := t.number(9)
	t.number(maxTimeBytes) // finer digits are dropped
	return n * billionths[length]
}
