package config

import (
	"time"

	"github.com/headcount/headcount/internal/calendar"
)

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
