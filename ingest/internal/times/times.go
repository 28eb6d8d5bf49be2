// Package times reads the time of an event, however it is spelled, and finds its day. It never asks what time it is.
package times

import (
	"bytes"
	"errors"
	"math"
	"time"

	"github.com/headcount/headcount/ingest/internal/digits"
)

const (
	secondsPerDay = 24 * 60 * 60
	maxTimeBytes  = 100
)

// These complete a sentence that starts with the field's name.
var (
	errTime      = errors.New("is not an epoch or a date, such as 2024-03-07T10:00:00Z")
	errTimeRange = errors.New("is outside 1970-01-01 to 2149-06-06")
)

// Parser reads times and puts them into the days of one zone.
type Parser struct {
	zone     *time.Location
	zoneless *Parser // for times of day with no zone, unless they are in this one
	order    string
	others   map[string]*Parser // by zone

	// The zone is offset seconds ahead of UTC from one second up to another.
	from, to, offset int64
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

// Day returns the day of a time, as days since 1970.
func (p *Parser) Day(micros int64) (uint16, error) {
	second := micros / 1e6
	if micros%1e6 < 0 {
		second--
	}
	if second < p.from || second >= p.to {
		t := time.Unix(second, 0).In(p.zone)
		_, offset := t.Zone()
		start, end := t.ZoneBounds()
		p.from, p.to, p.offset = start.Unix(), end.Unix(), int64(offset)
		if end.IsZero() {
			p.to = math.MaxInt64
		}
	}
	local := second + p.offset
	if local < 0 || local/secondsPerDay > math.MaxUint16 {
		return 0, errTimeRange
	}
	return uint16(local / secondsPerDay), nil
}

// Parse takes text that is not empty, and returns microseconds since 1970.
func (p *Parser) Parse(b []byte) (int64, error) {
	if len(b) == len("1700000000000") { // the usual spelling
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
		if len(b) == 8 || len(b) == 14 {
			if micros, err := p.parseDate(b); err == nil {
				return micros, nil
			}
		}
		if micros, ok, err := parseUnix(b); ok {
			return micros, err
		}
	}
	if micros, err := p.parseDate(b); err == nil {
		return micros, nil
	}
	return p.parseWritten(string(b))
}
