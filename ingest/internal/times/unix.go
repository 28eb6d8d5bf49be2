package times

import (
	"time"

	"github.com/headcount/headcount/internal/format/digits"
)

// parseUnix tells the unit from the size, unless it was given: each unit's range of dates is apart from the next one's.
func (p *Parser) parseUnix(b []byte) (micros int64, ok bool, err error) {
	t := scanner{b: b}
	negative := t.accept('-')
	whole, length := t.number(19)
	if length == 0 {
		return 0, false, nil
	}
	var nanos uint64
	if t.i < len(b) {
		if whole, nanos, ok = t.scientific(whole, length); !ok {
			return 0, false, nil
		}
	}
	switch {
	case negative && whole+nanos > 0:
		return 0, true, ErrRange
	case p.unit > 0:
		micros, err = p.inUnit(whole, nanos)
		return micros, true, err
	case whole < 1e11:
		return int64(whole*1e6 + nanos/1e3), true, nil
	case whole < 1e14:
		return int64(whole*1e3 + nanos/1e6), true, nil
	case whole < 1e17:
		return int64(whole), true, nil
	}
	return int64(whole / 1e3), true, nil
}

// inUnit takes a number with its billionths. A number of days is a date, which is the same in every zone.
func (p *Parser) inUnit(whole, billionths uint64) (micros int64, _ error) {
	const day, span = 24 * time.Hour, 250 * 365 * 24 * time.Hour // past the last day, and short of an overflow
	if whole > uint64(span/p.unit) {
		return 0, ErrRange
	}
	micros = (time.Duration(whole)*p.unit + time.Duration(float64(billionths)*p.unit.Seconds())).Microseconds()
	switch {
	case p.unit < day:
		return micros, nil
	case billionths == 0:
		micros += p.starts * 1e6
	}
	return p.instant(micros), nil
}

// scientific reads the fraction and exponent after a number's whole part, without going through a float.
func (t *scanner) scientific(whole uint64, length int) (_, nanos uint64, ok bool) {
	decimals := scanner{}
	if t.accept('.') {
		start := t.i
		t.i = digits.Skip(t.b, t.i)
		if t.i < 0 {
			return 0, 0, false
		}
		decimals.b = t.b[start:t.i]
	}
	if t.accept('e') || t.accept('E') {
		t.accept('+')
		exponent, n := t.number(2)
		if n == 0 || length+int(exponent) > 19 {
			return 0, 0, false
		}
		for range exponent {
			digit, _ := decimals.number(1)
			whole = whole*10 + digit
		}
	}
	return whole, decimals.nanos(), t.i == len(t.b)
}
