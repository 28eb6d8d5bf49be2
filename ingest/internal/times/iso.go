package times

import (
	"time"
)

// parseDate reads ISO 8601, extended or basic, with the liberties that databases and languages take.
func (p *Parser) parseDate(b []byte) (int64, error) {
	if len(b) > dateBytes && p.lastDate.known && [dateBytes]byte(b) == p.lastDate.text {
		return p.onDate(&scanner{b, dateBytes}, p.lastDate.midnight)
	}
	t := scanner{b: b}
	year, digits := t.number(4)
	if digits != 4 {
		return 0, errTime
	}
	extended := t.accept('-')
	month, monthDigits := t.number(2)
	if extended && !t.accept('-') {
		return 0, errTime
	}
	day, dayDigits := t.number(2)
	if monthDigits == 0 || dayDigits == 0 || !extended && dayDigits < 2 {
		return 0, errTime
	}
	midnight, err := midnightOf(int(year), int(month), int(day))
	if err != nil {
		return 0, err
	}
	if t.i == dateBytes {
		p.lastDate = date{[dateBytes]byte(b), midnight, true}
	}
	return p.onDate(&t, midnight)
}

const dateBytes = len("2024-03-07")

// date is one in ISO 8601, which most events share with the one before.
type date struct {
	text     [dateBytes]byte
	midnight int64
	known    bool
}

// midnightOf returns the microsecond at which a date begins in UTC.
func midnightOf(year, month, day int) (int64, error) {
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if month < 1 || month > 12 || day < 1 || day > 28 && midnight.Day() != day {
		return 0, errTime
	}
	return midnight.UnixMicro(), nil
}

// finish reads the time of day and the zone that follow a date.
func (p *Parser) finish(t *scanner, year, month, day int) (int64, error) {
	midnight, err := midnightOf(year, month, day)
	if err != nil {
		return 0, err
	}
	return p.onDate(t, midnight)
}

func (p *Parser) onDate(t *scanner, midnight int64) (int64, error) {
	dateOnly := t.i == len(t.b)
	micros, ok := t.timeOfDay()
	if !ok {
		return 0, errTime
	}
	if dateOnly {
		micros = p.starts * 1e6
	}
	wall := midnight + micros
	if t.i == len(t.b) {
		if p.zoneless != nil && !dateOnly {
			p = p.zoneless
		}
		return p.instant(wall), nil
	}
	offset, err := t.zone()
	return wall - offset*1e6, err
}

func (t *scanner) timeOfDay() (micros int64, ok bool) {
	if t.i == len(t.b) {
		return 0, true
	}
	apart := t.accept('T') || t.accept(' ') || t.accept('t')
	hour, digits := t.number(2)
	if digits == 1 && !apart {
		return 0, false // a digit too many in the day
	}
	if digits == 0 {
		return 0, true // a date with a zone
	}
	var parts [2]uint64
	read := 0
	for ; read < len(parts); read++ {
		colon := t.accept(':')
		parts[read], digits = t.number(2)
		if digits == 0 && !colon {
			break
		} else if digits != 2 {
			return 0, false
		}
	}
	var nanos uint64
	if read == len(parts) && (t.accept('.') || t.accept(',')) {
		nanos = t.nanos()
	}
	minute, second := parts[0], parts[1]
	// A leap second stays in its minute, and 24:00 is the next midnight.
	ok = minute < 60 && second <= 60 && (hour < 24 || hour == 24 && minute+second+nanos == 0)
	return int64((hour*3600+minute*60+min(second, 59))*1e6 + nanos/1e3), ok
}

// zone reads the rest of the text as seconds ahead of UTC.
func (t *scanner) zone() (int64, error) {
	t.accept(' ')
	if t.i == len(t.b)-1 && (t.accept('Z') || t.accept('z')) {
		return 0, nil
	}
	sign := int64(1)
	if t.accept('-') {
		sign = -1
	} else if !t.accept('+') {
		return 0, errTime
	}
	hours, digits := t.number(2)
	colon := t.accept(':')
	minutes, minuteDigits := t.number(2)
	malformed := digits == 0 || minuteDigits == 1 || colon && minuteDigits == 0 || t.i < len(t.b)
	if malformed || hours > 18 || sign < 0 && hours > 12 || minutes > 59 {
		return 0, errTime
	}
	return sign * int64(hours*3600+minutes*60), nil
}

// instant places a wall-clock time in the zone. One that the clocks skipped is moved forward,
// so that a day with no midnight still starts on its own date.
func (p *Parser) instant(wall int64) int64 {
	if at := wall - p.offset*1e6; at/1e6-secondsPerDay > p.from && at/1e6+secondsPerDay < p.to {
		return at
	}
	w := time.UnixMicro(wall).UTC()
	t := time.Date(w.Year(), w.Month(), w.Day(), w.Hour(), w.Minute(), w.Second(), w.Nanosecond(), p.zone)
	_, offset := t.Zone()
	return t.UnixMicro() + max(0, wall-t.UnixMicro()-int64(offset)*1e6)
}
