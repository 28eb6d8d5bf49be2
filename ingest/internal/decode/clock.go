package decode

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/headcount/headcount/ingest/internal/times"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
)

const (
	// maxRecordMillis is in the year 5138. A record's own time past it is not believed.
	maxRecordMillis = 100_000_000_000_000
	microsPerDay    = 24 * 60 * 60 * 1_000_000
)

// clock is a way to find a record's time and day, with what it found last. Dialects may share one.
type clock struct {
	ts, site, zone field
	usual          *times.Parser
	ofSites        map[string]*times.Parser // those with a zone of their own
	tolerance      int64                    // in microseconds, or 0

	turn   uint64
	times  *times.Parser
	micros int64
	day    uint16       // 0 after a fault
	latest calendar.Day // that the event can be on: its day, or after a fault the last of all
	fault  error
}

func (d *reader) readClock(c *clock, r *Record) {
	if c.ofSites != nil || c.zone.first != nil {
		c.times = d.zoneOfEvent(c)
	}
	c.micros, c.day = d.when(c, r)
	c.turn, c.latest, c.fault = d.turn, calendar.Day(c.day), d.fault
	if c.fault != nil {
		c.day, c.latest = 0, calendar.Last
	}
}

// zoneOfEvent goes by day_zone, and else by the site.
func (d *reader) zoneOfEvent(c *clock) *times.Parser {
	ofSite := cmp.Or(c.ofSites[string(d.id(&c.site))], c.usual)
	if name := d.id(&c.zone); name != nil {
		own, err := ofSite.In(name)
		if own != nil {
			return own
		}
		if err != nil {
			d.fail("%s %w", c.zone.label, err)
		}
	}
	return ofSite
}

// believes takes a record's own time.
func (c *clock) believes(millis int64) bool {
	return millis > 0 && millis < maxRecordMillis || millis == 0 && c.ts.isEarlierReader()
}

// when returns the event's time and day. It never asks the wall clock, so a replay decides the same.
func (d *reader) when(c *clock, r *Record) (micros int64, day uint16) {
	firstSent := r.Time
	if resent := d.decoder.result.Resent; resent != nil {
		firstSent = resent.Time
	}
	micros, found, err := d.ownTime(c, r, firstSent)
	switch {
	case found:
	case c.believes(firstSent):
		micros = firstSent * 1000
	default:
		err = errNoTime
	}
	if err == nil {
		day, err = c.times.Day(micros)
	}
	if err != nil {
		d.fail("%s %w", c.ts.label, err)
	} else if c.believes(r.Time) && micros > r.Time*1000+max(microsPerDay, c.tolerance) {
		d.fail("%s is over a day after the record's own time", c.ts.label)
	}
	return micros, day
}

var errNoTime = errors.New("is missing, and the record has no time")

// ownTime reads the first path that has a time.
func (d *reader) ownTime(c *clock, r *Record, firstSent int64) (micros int64, found bool, err error) {
	if v := c.ts.first; v != nil && v.Type == format.Integer && c.tolerance == 0 { // the usual case
		if micros, err = c.times.Parse(v.Text); err == nil && micros > times.LatestZero {
			return micros, true, nil
		}
	}
	return d.firstTime(c, r, firstSent)
}

// firstTime passes over the paths that ts_tolerance rules out. A record that is marked as history may be any time later
// than its events, and its own time stands in for none that they have.
func (d *reader) firstTime(c *clock, r *Record, firstSent int64) (micros int64, found bool, err error) {
	for i, v := range c.ts.values {
		at, has, fault := d.timeAt(c, i, v)
		if !has {
			continue
		}
		if c.tolerance == 0 || !c.believes(firstSent) {
			return at, true, fault
		}
		behind, ahead := at < firstSent*1000-c.tolerance, at > firstSent*1000+c.tolerance
		if fault == nil && !behind && !ahead || fault != nil && !errors.Is(fault, times.ErrRange) {
			return at, true, fault
		}
		if !hasHeader(r.Headers, metric.OwnTimesHeader) {
			continue
		}
		if fault == nil && behind && at >= 0 {
			return at, true, nil
		}
		micros, found, err = at, true, fault // which rejects the event, unless a later path does better
	}
	return micros, found, err
}

// timeAt reads the value of one path.
func (d *reader) timeAt(c *clock, path int, v *format.Value) (micros int64, found bool, err error) {
	if v.Type == format.Moment && c.ts.missing == nil && (v.Micros() > 0 || c.ts.isEarlierReader()) {
		return v.Micros(), true, nil
	}
	if micros, found, err = c.timeOf(d.value(&c.ts, path)); found || c.ts.isEarlierReader() {
		return micros, found, err
	}
	for outer := range d.body.around(v) { // a time of 0 is as good as lacking
		if micros, found, err = c.timeOf(d.interpret(&c.ts, outer)); found {
			return micros, true, err
		}
	}
	return 0, false, nil
}

func (c *clock) timeOf(v *format.Value) (micros int64, found bool, err error) {
	if v == nil || v == &unset {
		return 0, false, nil
	}
	micros, err = c.parse(v)
	return micros, !c.isZero(v, micros, err), err
}

// isZero takes a value with what was made of it, and reports whether it stands for no time.
func (c *clock) isZero(v *format.Value, micros int64, err error) bool {
	return !c.ts.isEarlierReader() && times.IsZero(v.Text, micros, err)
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
