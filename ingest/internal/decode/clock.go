package decode

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/headcount/headcount/ingest/internal/times"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/format"
)

const (
	// maxRecordMillis is in the year 5138. A record's own time past it is not believed.
	maxRecordMillis = 100_000_000_000_000
	microsPerDay    = 24 * 60 * 60 * 1_000_000
)

// clock is a way to find a record's time and day, with what it found last. Dialects may share one.
type clock struct {
	ts, site  field
	usual     *times.Parser
	ofSites   map[string]*times.Parser // those with a zone of their own
	tolerance int64                    // in microseconds, or 0

	turn   uint64
	times  *times.Parser
	micros int64
	day    uint16       // 0 after a fault
	latest calendar.Day // that the event can be on: its day, or after a fault the last of all
	fault  error
}

func (d *reader) readClock(c *clock, r *Record) {
	if c.ofSites != nil {
		c.times = cmp.Or(c.ofSites[string(d.id(&c.site))], c.usual)
	}
	c.micros, c.day = d.when(c, r)
	c.turn, c.latest, c.fault = d.turn, calendar.Day(c.day), d.fault
	if c.fault != nil {
		c.day, c.latest = 0, calendar.Last
	}
}

func believed(millis int64) bool { return millis >= 0 && millis < maxRecordMillis }

// when returns the event's time and day. It never asks the wall clock, so a replay decides the same.
func (d *reader) when(c *clock, r *Record) (micros int64, day uint16) {
	firstSent := r.Time
	if resent := d.decoder.result.Resent; resent != nil {
		firstSent = resent.Time
	}
	micros, found, err := d.ownTime(c, firstSent)
	switch {
	case found:
	case believed(firstSent):
		micros = firstSent * 1000
	default:
		err = errNoTime
	}
	if err == nil {
		day, err = c.times.Day(micros)
	}
	if err != nil {
		d.fail("%s %w", c.ts.label, err)
	} else if believed(r.Time) && micros > r.Time*1000+max(microsPerDay, c.tolerance) {
		d.fail("%s is over a day after the record's own time", c.ts.label)
	}
	return micros, day
}

var errNoTime = errors.New("is missing, and the record has no time")

// ownTime reads the first path that has a time, and passes over those that ts_tolerance rules out.
func (d *reader) ownTime(c *clock, firstSent int64) (micros int64, found bool, err error) {
	if v := c.ts.first; v != nil && v.Type == format.Integer && c.tolerance == 0 { // the usual case
		micros, err = c.times.Parse(v.Text)
		return micros, true, err
	}
	for i, v := range c.ts.values {
		if v.Type == format.Moment && c.ts.missing == nil {
			micros, err = v.Micros(), nil
		} else if v = d.value(&c.ts, i); v != nil && v != &unset {
			micros, err = c.parse(v)
		} else {
			continue
		}
		if c.tolerance == 0 || !believed(firstSent) {
			return micros, true, err
		}
		near := micros >= firstSent*1000-c.tolerance && micros <= firstSent*1000+c.tolerance
		if err == nil && near || err != nil && !errors.Is(err, times.ErrRange) {
			return micros, true, err
		}
	}
	return 0, false, nil
}

func (c *clock) parse(v *format.Value) (int64, error) {
	switch v.Type {
	case format.String, format.Integer, format.Fraction:
		return c.times.Parse(v.Text)
	case format.Failed:
		return 0, fmt.Errorf("is not known, as %s", v.Text)
	case format.Array, format.Object:
		micros, ok, err := c.times.ParseParts(v.Text)
		if ok && !c.ts.isFirstReader() {
			return micros, err
		}
		if ok && err == nil {
			return 0, fmt.Errorf("is %s, not a time"+updateHint, v.Type)
		}
	}
	return 0, fmt.Errorf("is %s, not a time", v.Type)
}
