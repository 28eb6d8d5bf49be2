package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
)

type dedupeSpec struct {
	ID     []string
	Window any // so that it may be in days
	MaxIDs int `mapstructure:"max_ids"`
}

// scalars is a list of text, numbers and booleans. A flag gives it with commas.
type scalars []any

func scalarText(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case float64: // a JSON file has no integers
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

var timeUnits = map[string]string{"days": "d", "seconds": "s", "milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}

func (d *document) resolveInput(p *problems, usedFields map[string]bool) metric.Input {
	m := metric.Input{
		Type: d.field("type", usedFields), Time: d.field("ts", usedFields), Site: d.field("site", usedFields),
		SchemaRegistry: d.SchemaRegistry.URL != "", EventsAt: d.EventsAt, TSUnit: strings.ToLower(d.TSUnit),
		Timezone: d.Timezone, TSTimezone: d.TSTimezone, DateOrder: d.DateOrder, SiteTimezones: d.Days.Sites, DayStarts: d.Days.Starts,
	}
	m.Time.Optional, m.Site.Optional = true, true
	m.Format = d.resolveFormat(p)
	p.unless(m.EventsAt == "" || spelling.InValue(m.EventsAt) && !slices.Contains(spelling.Path(m.EventsAt), ""),
		"events_at: want a path in the record's value, such as batch, got %q", m.EventsAt)
	for _, value := range d.Missing {
		m.Missing = append(m.Missing, strings.ToLower(strings.TrimSpace(scalarText(value))))
	}
	m.Missing = sortedSet(m.Missing)
	for name, short := range timeUnits {
		if m.TSUnit == short {
			m.TSUnit = name
		}
	}
	p.unless(m.TSUnit == "" || timeUnits[m.TSUnit] != "",
		"ts_unit: want days, seconds, milliseconds, microseconds or nanoseconds, got %q", d.TSUnit)
	if d.TSTolerance != "" {
		m.TSToleranceMillis = millis(p, "ts_tolerance", d.TSTolerance)
	}
	m.Dedupe = d.resolveDedupe(p, usedFields)
	m.Ignore = d.resolveFilters(p, usedFields)
	return m
}

func millis(p *problems, key string, value any) int64 {
	text := fmt.Sprint(value)
	length, err := calendar.ParseLength(text)
	if days, inDays := strings.CutSuffix(strings.ToLower(text), "d"); inDays {
		length, err = calendar.ParseLength(days + "h")
		length *= 24
	}
	p.unless(err == nil && length >= time.Millisecond, "%s: want a duration with a unit, such as 24h, got %v", key, value)
	return length.Milliseconds()
}

func (d *document) resolveDedupe(p *problems, usedFields map[string]bool) *metric.Dedupe {
	const mostIDs = 100_000_000
	s := d.Dedupe
	dedupe := &metric.Dedupe{WindowMillis: millis(p, "dedupe.window", s.Window), MaxIDs: s.MaxIDs}
	p.unless(s.MaxIDs >= 0 && s.MaxIDs <= mostIDs, "dedupe.max_ids: want 1 to %d, got %d", mostIDs, s.MaxIDs)
	if len(s.ID) == 0 {
		p.unless(s.MaxIDs == 0 && s.Window == Defaults()["dedupe.window"], "dedupe.id: name the field that has an event's id")
		return nil
	}
	var paths []string
	for _, name := range s.ID {
		paths = append(paths, d.pathsOf(name, usedFields, nil)...)
	}
	checkPaths(p, "dedupe.id", paths)
	dedupe.ID = d.withComputed(metric.Field{Name: "dedupe.id", Paths: paths, Optional: true}, usedFields, nil)
	return dedupe
}

func checkPaths(p *problems, key string, paths []string) {
	for _, path := range paths {
		steps := spelling.Path(path)
		p.unless(!slices.Contains(steps, ""), "%s: path %q has an empty step", key, path)
		first := steps[0]
		unknown := strings.HasPrefix(first, "kafka:") && first != spelling.KeyPath && first != spelling.TopicPath
		p.unless(first != spelling.HeaderPrefix && !unknown, "%s: want kafka:key, kafka:topic or header:NAME, got %q", key, path)
	}
}

// siteZone is an item of a list, as viper would fold a map's keys and split them at their dots.
type siteZone struct{ Site, Timezone string }

// knownZone refuses "Local", which would give each machine its own days.
func knownZone(name string) bool {
	_, err := time.LoadLocation(name)
	return err == nil && name != "" && name != "Local"
}

func (d *document) checkDays(p *problems) {
	d.Location, _ = time.LoadLocation(d.Timezone)
	p.unless(knownZone(d.Timezone), "timezone: want an IANA name such as UTC or Europe/Prague, got %q", d.Timezone)
	p.unless(d.TSTimezone == "" || knownZone(d.TSTimezone), "ts_timezone: want an IANA name such as UTC, got %q", d.TSTimezone)
	d.Days = calendar.Rule{Timezone: d.Timezone}
	if len(d.SiteTimezones) > 0 {
		d.Days.Sites = map[string]string{}
	}
	for i, own := range d.SiteTimezones {
		p.unless(own.Site != "", "site_timezones: entry %d names no site; events with none go by timezone", i+1)
		p.unless(d.Days.Sites[own.Site] == "", "site_timezones: %q is there twice", own.Site)
		p.unless(knownZone(own.Timezone), "site_timezones: for %q, want an IANA name such as Asia/Tokyo, got %q", own.Site, own.Timezone)
		d.Days.Sites[own.Site] = own.Timezone
	}
	starts, err := calendar.ParseStart(d.DayStarts)
	p.unless(err == nil, "day_starts: %v", err)
	if starts > 0 {
		d.Days.Starts = time.Time{}.Add(starts).Format("15:04")
	}
}
