package calendar

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"
)

// Rule says when days begin. Its zones have been checked.
type Rule struct {
	Timezone string
	Sites    map[string]string // the zones of those that have their own
	Starts   string            // as 04:00, or empty for midnight
	Own      bool              // an event may name its own zone, which can be any
}

func squeezed(text string) string { return strings.ToLower(strings.ReplaceAll(text, " ", "")) }

// ParseLength reads a duration, such as 30m or 1 H.
func ParseLength(text string) (time.Duration, error) { return time.ParseDuration(squeezed(text)) }

// ParseStart reads a time of day, such as 04:00, 4:00:00 or 4am, as the time since midnight.
func ParseStart(text string) (time.Duration, error) {
	clock := squeezed(cmp.Or(text, "0:00"))
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm"} {
		if t, err := time.Parse(layout, clock); err == nil && t.Second() == 0 {
			return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, nil
		}
	}
	return 0, fmt.Errorf("want a time of day such as 04:00, got %q", text)
}

// Zone names a site's time zone.
func (r Rule) Zone(site string) string { return cmp.Or(r.Sites[site], r.Timezone, "UTC") }

// zones spares each lookup the reading of a file.
var zones sync.Map

func (r Rule) zoneOf(site string) *time.Location {
	name := r.Zone(site)
	if zone, loaded := zones.Load(name); loaded {
		return zone.(*time.Location)
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return time.UTC // a worker would refuse it
	}
	zones.Store(name, zone)
	return zone
}

// Day is the day that a site has at a time.
func (r Rule) Day(t time.Time, site string) Day {
	starts, _ := ParseStart(r.Starts)
	_, offset := t.In(r.zoneOf(site)).Zone()
	return Of(t.UTC().Add(time.Duration(offset)*time.Second - starts))
}

// The zones that are furthest behind and ahead of UTC. Their names have the opposite sign.
const westernmost, easternmost = "Etc/GMT+12", "Etc/GMT-14"

// Days runs from the earliest to the latest day that any site or event has at a time.
func (r Rule) Days(t time.Time) Span {
	if r.Own {
		return Span{Rule{Timezone: westernmost, Starts: r.Starts}.Day(t, ""), Rule{Timezone: easternmost, Starts: r.Starts}.Day(t, "")}
	}
	usual := Rule{Timezone: r.Timezone, Starts: r.Starts}.Day(t, "")
	days := Span{usual, usual}
	for site := range r.Sites {
		day := r.Day(t, site)
		days = Span{min(days.From, day), max(days.To, day)}
	}
	return days
}

// Today is the first day that has not ended for every site, by this host's clock.
func (r Rule) Today() Day { return r.Days(time.Now()).From }

// Start is when a site's day begins.
func (r Rule) Start(day Day, site string) time.Time {
	starts, _ := ParseStart(r.Starts)
	year, month, date := day.Time().Date()
	return time.Date(year, month, date, 0, int(starts.Minutes()), 0, 0, r.zoneOf(site)).UTC()
}
