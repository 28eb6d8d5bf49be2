package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/headcount/headcount/internal/base/calendar"
)

// dayFlags choose a run of days.
type dayFlags struct{ from, to, day, month string }

func addDays(flags *pflag.FlagSet) *dayFlags {
	d := new(dayFlags)
	flags.StringVar(&d.from, "from", "", "first day: a date, today or yesterday")
	flags.StringVar(&d.to, "to", "", "last day")
	flags.StringVar(&d.day, "day", "", "one day, instead of --from and --to")
	flags.StringVar(&d.month, "month", "", "one month, such as 2024-03, instead of --from and --to")
	return d
}

func (d *dayFlags) given() bool { return *d != dayFlags{} }

func (d *dayFlags) givenStart() bool { return d.from+d.day+d.month != "" }

func (d *dayFlags) givenEnd() bool { return d.to+d.day+d.month != "" }

// useZone puts today in the zone of the stored figures, for a command that was not given the worker's settings.
func (e *env) useZone(name string) {
	if zone, err := time.LoadLocation(name); err == nil && name != "" {
		e.cfg.Location = zone
	}
}

func (e *env) today() calendar.Day { return calendar.Of(time.Now().In(e.cfg.Location)) }

func (e *env) parseDay(text string) (calendar.Day, error) {
	switch strings.ToLower(text) {
	case "today":
		return e.today(), nil
	case "yesterday":
		return e.today() - 1, nil
	}
	return calendar.ParseDay(text)
}

// span takes the ends that were not given from otherwise.
func (d *dayFlags) span(e *env, otherwise calendar.Span) (s calendar.Span, err error) {
	switch {
	case d.month != "" && d.from+d.to+d.day != "", d.day != "" && d.from+d.to != "":
		return s, errors.New("give only one of --day, --month, and --from with --to")
	case d.month != "":
		return calendar.ParseMonth(d.month)
	}
	s = otherwise
	from, to := d.from+d.day, d.to+d.day
	if from != "" {
		s.From, err = e.parseDay(from)
		s.To = max(s.To, s.From)
	}
	if to != "" && err == nil {
		if s.To, err = e.parseDay(to); from == "" {
			s.From = min(s.From, s.To)
		}
	}
	if err == nil && s.From > s.To {
		err = fmt.Errorf("--from %v is after --to %v", s.From, s.To)
	}
	return s, err
}
