package calendar

import (
	"errors"
	"fmt"
	"strings"
)

// Choice is a run of days as someone typed it: from and to, or one day, or one month.
type Choice struct{ From, To, Day, Month string }

// Given reports whether any day was named.
func (c Choice) Given() bool { return c != Choice{} }

// GivesStart reports whether the first day was named.
func (c Choice) GivesStart() bool { return c.From+c.Day+c.Month != "" }

// GivesEnd reports whether the last day was named.
func (c Choice) GivesEnd() bool { return c.To+c.Day+c.Month != "" }

// Span takes the ends that were not named from otherwise.
func (c Choice) Span(today Day, otherwise Span) (s Span, err error) {
	switch {
	case c.Month != "" && c.From+c.To+c.Day != "", c.Day != "" && c.From+c.To != "":
		return s, errors.New("give only one of --day, --month, and --from with --to")
	case c.Month != "":
		return ParseMonth(c.Month)
	}
	s = otherwise
	if c.GivesStart() {
		if s.From, err = ParseRelative(c.From+c.Day, today); err != nil {
			return s, err
		}
		s.To = max(s.To, s.From)
	}
	if c.GivesEnd() {
		if s.To, err = ParseRelative(c.To+c.Day, today); err != nil {
			return s, err
		}
	}
	if !c.GivesStart() {
		s.From = min(s.From, s.To)
	}
	if s.From > s.To {
		return s, fmt.Errorf("--from %v is after --to %v", s.From, s.To)
	}
	return s, nil
}

// ParseRelative is ParseDay that also takes the words today and yesterday.
func ParseRelative(text string, today Day) (Day, error) {
	switch strings.ToLower(text) {
	case "today":
		return today, nil
	case "yesterday":
		return today - 1, nil
	}
	return ParseDay(text)
}
