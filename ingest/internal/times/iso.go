package times

import (
	"encoding/binary"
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

// onDate reads the time of day and the zone that follow a date.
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
	var hour, minute, second, nanos uint64
	hasSecond := t.usualClock(&hour, &minute, &second)
	if !hasSecond {
		if hasSecond, ok = t.anyClock(&hour, &minute, &second, apart); !ok {
			return 0, false
		}
	}
	if hasSecond && (t.accept('.') || t.accept(',')) {
		nanos = t.nanos()
	}
	// A leap second stays in its minute, and 24:00 is the next midnight.
	ok = minute < 60 && second <= 60 && (hour < 24 || hour == 24 && minute+second+nanos == 0)
	return int64((hour*3600+minute*60+min(second, 59))*1e6 + nanos/1e3), ok
}

// usualClock reads HH:MM:SS at once, and else nothing.
func (t *scanner) usualClock(hour, minute, second *uint64) bool {
	const zeros, colons = 0x30303a30303a3030, 0x0000ff0000ff0000 // 00:00:00
	if len(t.b)-t.i < 8 {
		return false
	}
	word := binary.LittleEndian.Uint64(t.b[t.i:]) ^ zeros
	if word&colons != 0 || (word|(word+0x0606060606060606))&0xf0f0f0f0f0f0f0f0 != 0 {
		return false
	}
	pairs := word*10 + word>>8
	*hour, *minute, *second = pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
	t.i += 8
	return true
}

// anyClock reads as much of an hour, a minute and a second as there is, with colons or without.
func (t *scanner) anyClock(hour, minute, second *uint64, apart bool) (hasSecond, ok bool) {
	var digits int
	*hour, digits = t.number(2)
	if digits == 1 && !apart {
		return false, false // a digit too many in the day
	}
	if digits == 0 {
		return false, true // a date with a zone
	}
	for _, part := range [...]*uint64{minute, second} {
		colon := t.accept(':')
		if *part, digits = t.number(2); digits != 2 {
			return false, digits == 0 && !colon
		}
	}
	return true, true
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
