// Package times reads the time of an event, however it is spelled, and finds its day. It never asks what time it is.
package times

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"time"

	"github.com/headcount/headcount/internal/format/digits"
)

const (
	secondsPerDay = 24 * 60 * 60
	maxTimeBytes  = 100
)

// These complete a sentence that starts with the field's name.
var (
	errTime  = errors.New("is not an epoch or a date, such as 2024-03-07T10:00:00Z")
	ErrRange = errors.New("is outside 1970-01-01 to 2149-06-06")
)

// Parser reads times and puts them into the days of one zone.
type Parser struct {
	zone     *time.Location
	zoneless *Parser // for times of day with no zone, unless they are in this one
	order    string
	others   map[string]*Parser // by zone
	own      map[string]*Parser // by what events call their zones; nil for a name that is none
	starts   int64              // the second of the day at which a day begins
	unit     time.Duration      // of a number, or 0 if its size tells

	// The zone is offset seconds ahead of UTC from one second up to another.
	from, to, offset int64
	lastDate         date
}

// New takes the settings timezone, ts_timezone and date_order. The last two may be empty.
func New(timezone, tsTimezone, dateOrder string) (*Parser, error) {
	zone, err := time.LoadLocation(timezone)
	if err != nil {
		return nil, err
	}
	p := &Parser{zone: zone, order: dateOrder}
	p.zoneless = p.named(tsTimezone)
	return p, nil
}

// StartDaysAt makes each day begin so long after midnight. A date with no time of day then stands for that moment.
func (p *Parser) StartDaysAt(starts time.Duration) { p.starts = int64(starts.Seconds()) }

var units = map[string]time.Duration{"days": 24 * time.Hour, "seconds": time.Second, "milliseconds": time.Millisecond,
	"microseconds": time.Microsecond, "nanoseconds": time.Nanosecond}

// CountIn takes the setting ts_unit.
func (p *Parser) CountIn(unit string) { p.unit = units[unit] }

func wholeSecond(micros int64) int64 {
	if micros%1e6 < 0 {
		return micros/1e6 - 1
	}
	return micros / 1e6
}

// Period returns the start of the period of so many minutes that holds a time, in minutes since 1970.
// Periods go by the zone's clocks from the start of the day. The time must be the last that Day took.
func (p *Parser) Period(micros int64, minutes int) int32 {
	second := wholeSecond(micros)
	into := (second + p.offset - p.starts) % int64(60*minutes)
	return int32((second - into) / 60)
}

// Day returns the day of a time, as days since 1970.
func (p *Parser) Day(micros int64) (uint16, error) {
	second := wholeSecond(micros)
	if second < p.from || second >= p.to {
		t := time.Unix(second, 0).In(p.zone)
		_, offset := t.Zone()
		start, end := t.ZoneBounds()
		p.from, p.to, p.offset = start.Unix(), end.Unix(), int64(offset)
		if end.IsZero() {
			p.to = math.MaxInt64
		}
	}
	local := second + p.offset - p.starts
	if local < 0 || local/secondsPerDay > math.MaxUint16 {
		return 0, ErrRange
	}
	return uint16(local / secondsPerDay), nil
}

// Parse takes text that is not empty, and returns microseconds since 1970.
func (p *Parser) Parse(b []byte) (int64, error) {
	if len(b) == len("1700000000000") && p.unit == 0 { // the usual spelling
		if millis, length := digits.Parse(b); length == len(b) && millis >= 1e11 {
			return int64(millis * 1e3), nil
		}
	}
	if len(b) > maxTimeBytes {
		return 0, errTime
	}
	if b[0] <= ' ' || b[len(b)-1] <= ' ' {
		b = bytes.TrimSpace(b)
	}
	if len(b) > 4 && b[4] != '-' || len(b) <= 4 {
		// Eight or fourteen digits as Unix time would be in 1970 or past 2286.
		if (len(b) == 8 || len(b) == 14) && p.unit == 0 {
			if micros, err := p.parseDate(b); err == nil {
				return micros, nil
			}
		}
		if micros, ok, err := p.parseUnix(b); ok {
			return micros, err
		}
	}
	if micros, err := p.parseDate(b); err == nil {
		return micros, nil
	}
	micros, err := p.parseWritten(string(b))
	if err != nil && outOfAllRange.Match(b) {
		err = ErrRange
	}
	return micros, err
}

// outOfAllRange has MySQL's date for none, and the years that JavaScript prints past 9999.
var outOfAllRange = regexp.MustCompile(`^(0000-00-00|[+-]?\d{5,6}-\d\d-\d\d)`)
