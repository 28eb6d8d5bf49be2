package ingest

import (
	"bytes"
	"errors"
	"math"
	"time"
)

const (
	secondsPerDay  = 24 * 60 * 60
	microsPerDay   = secondsPerDay * 1_000_000
	maxEpochMillis = 100_000_000_000_000
	maxTimeBytes   = 100
)

// These complete a sentence that starts with the field's name.
var (
	errTime      = errors.New("is not an epoch or a date, such as 2024-03-07T10:00:00Z")
	errTimeRange = errors.New("is outside 1970-01-01 to 2149-06-06")
)

// clock reads times and puts them into the days of one zone.
type clock struct {
	zone     *time.Location
	zoneless *clock // for times of day with no zone, unless they are in this one
	order    string
	others   map[string]*clock // by zone

	// The zone is offset seconds ahead of UTC from one second up to another.
	from, to, offset int64
}

func (c *clock) day(micros int64) (uint16, error) {
	second := micros / 1e6
	if micros%1e6 < 0 {
		second--
	}
	if second < c.from || second >= c.to {
		t := time.Unix(second, 0).In(c.zone)
		_, offset := t.Zone()
		start, end := t.ZoneBounds()
		c.from, c.to, c.offset = start.Unix(), end.Unix(), int64(offset)
		if end.IsZero() {
			c.to = math.MaxInt64
		}
	}
	local := second + c.offset
	if local < 0 || local/secondsPerDay > math.MaxUint16 {
		return 0, errTimeRange
	}
	return uint16(local / secondsPerDay), nil
}

// parse returns microseconds since 1970.
func (c *clock) parse(b []byte) (int64, error) {
	if len(b) > maxTimeBytes {
		return 0, errTime
	}
	if b[0] <= ' ' || b[len(b)-1] <= ' ' {
		b = bytes.TrimSpace(b)
	}
	if len(b) > 4 && b[4] != '-' || len(b) <= 4 {
		// Eight or fourteen digits as an epoch would be in 1970 or past 2286.
		if len(b) == 8 || len(b) == 14 {
			if micros, err := c.parseDate(b); err == nil {
				return micros, nil
			}
		}
		if micros, ok, err := parseEpoch(b); ok {
			return micros, err
		}
	}
	if micros, err := c.parseDate(b); err == nil {
		return micros, nil
	}
	return c.parseWritten(string(b))
}

// parseEpoch tells the unit from the size: each unit's range of dates is apart from the next one's.
func parseEpoch(b []byte) (micros int64, ok bool, err error) {
	t := cursor{b: b}
	negative := t.accept('-')
	whole, digits := t.number(19)
	if digits == 0 {
		return 0, false, nil
	}
	var nanos uint64
	if t.i < len(b) {
		if whole, nanos, ok = t.scientific(whole, digits); !ok {
			return 0, false, nil
		}
	}
	switch {
	case negative && whole+nanos > 0:
		return 0, true, errTimeRange
	case whole < 1e11:
		return int64(whole*1e6 + nanos/1e3), true, nil
	case whole < 1e14:
		return int64(whole*1e3 + nanos/1e6), true, nil
	case whole < 1e17:
		return int64(whole), true, nil
	}
	return int64(whole / 1e3), true, nil
}

// scientific reads the fraction and exponent after a number's whole part, without going through a float.
func (t *cursor) scientific(whole uint64, digits int) (_, nanos uint64, ok bool) {
	decimals := cursor{}
	if t.accept('.') {
		start := t.i
		if t.i = scanDigits(t.b, t.i); t.i < 0 {
			return 0, 0, false
		}
		decimals.b = t.b[start:t.i]
	}
	if t.accept('e') || t.accept('E') {
		t.accept('+')
		exponent, n := t.number(2)
		if n == 0 || digits+int(exponent) > 19 {
			return 0, 0, false
		}
		for range exponent {
			digit, _ := decimals.number(1)
			whole = whole*10 + digit
		}
	}
	return whole, decimals.nanos(), t.i == len(t.b)
}

// cursor walks the text of a time.
type cursor struct {
	b []byte
	i int
}

func (t *cursor) accept(c byte) bool {
	if t.i < len(t.b) && t.b[t.i] == c {
		t.i++
		return true
	}
	return false
}

// number reads up to limit digits.
func (t *cursor) number(limit int) (n uint64, digits int) {
	rest := t.b[t.i:]
	if rest = rest[:min(limit, len(rest))]; len(rest) >= 8 && digitBytes(le.Uint64(rest)) == 8 {
		n, digits = eightDigits(le.Uint64(rest)-'0'*ones), 8
		// The last eight overlap the first, which are masked out.
		if extra := uint(len(rest) - 8); extra <= 8 && digitBytes(le.Uint64(rest[extra:])) == 8 {
			t.i += len(rest)
			return n*powersOfTen[extra] + eightDigits((le.Uint64(rest[extra:])-'0'*ones)&^(^uint64(0)>>(8*extra))), len(rest)
		}
		rest = rest[8:]
	}
	for _, c := range rest {
		if c-'0' > 9 {
			break
		}
		n, digits = n*10+uint64(c-'0'), digits+1
	}
	t.i += digits
	return n, digits
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// eightDigits joins neighbouring bytes into pairs, the pairs into fours, and those into one number.
func eightDigits(n uint64) uint64 {
	n = (n*10 + n>>8) & 0x00ff00ff00ff00ff
	n = (n*100 + n>>16) & 0x0000ffff0000ffff
	return (n*10000 + n>>32) & 0xffffffff
}

// nanos reads the digits after a decimal point as billionths.
func (t *cursor) nanos() uint64 {
	n, digits := t.number(9)
	for t.number(maxTimeBytes); digits < 9; digits++ {
		n *= 10
	}
	return n
}
