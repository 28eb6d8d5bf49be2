package avro

import (
	"strconv"
	"time"

	"github.com/headcount/headcount/internal/format"
)

var layouts = [...]string{
	asTimestamp:      time.RFC3339Nano,
	asLocalTimestamp: "2006-01-02T15:04:05.999999999",
	asDate:           time.DateOnly,
	asTimeOfDay:      "15:04:05.999999999",
}

// RFC 3339 covers the years 0 to 9999. These are their bounds, in seconds since 1970.
const firstSecond, endSecond = -62167219200, 253402300800

// appendTime spells a count of units. A timestamp outside RFC 3339's years is a string with its true year,
// as its microseconds may overflow, and as a bare number could be taken for a time in another unit.
func (l logical) appendTime(dst []byte, x int64) ([]byte, format.Type) {
	if l.meaning == asTimestamp {
		if micros, ok := l.micros(x); ok {
			return format.AppendMoment(dst, micros), format.Moment
		}
	}
	if l.meaning == asTimeOfDay && (x < 0 || x >= int64(day/l.unit)) {
		return strconv.AppendInt(dst, x, 10), format.Integer
	}
	t := time.Unix(x*int64(day/time.Second), 0)
	if l.meaning != asDate {
		perSecond := int64(time.Second / l.unit)
		t = time.Unix(x/perSecond, x%perSecond*int64(l.unit))
	}
	return t.UTC().AppendFormat(dst, layouts[l.meaning]), format.String
}

// micros converts a timestamp, and reports whether RFC 3339 covers it.
func (l logical) micros(x int64) (int64, bool) {
	switch l.unit {
	case time.Millisecond:
		return x * 1e3, x >= firstSecond*1e3 && x < endSecond*1e3
	case time.Microsecond:
		return x, x >= firstSecond*1e6 && x < endSecond*1e6
	}
	return time.Unix(0, x).UnixMicro(), true
}
