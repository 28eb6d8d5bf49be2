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

// BadChoice is an error in the part of a Choice that has this name, in lower case.
type BadChoice struct {
	Name string
	error
}

// StartName names the part that gives the first day.
func (c Choice) StartName() string { return c.nameOr("from") }

func (c Choice) nameOr(end string) string {
	switch {
	case c.Month != "":
		return "month"
	case c.Day != "":
		return "day"
	}
	return end
}

// Span takes the ends that were not named from otherwise. Its error is a *BadChoice.
func (c Choice) Span(today Day, otherwise Span) (s Span, err error) {
	switch {
	case c.Month != "" && c.From+c.To+c.Day != "", c.Day != "" && c.From+c.To != "":
		return s, &BadChoice{c.StartName(), errors.New("give only one of --day, --month, and --from with --to")}
	case c.Month != "":
		if s, err = ParseMonth(c.Month); err != nil {
			return s, &BadChoice{"month", err}
		}
		return s, nil
	}
	s = otherwise
	if c.GivesStart() {
		if s.From, err = ParseRelative(c.From+c.Day, today); err != nil {
			return s, &BadChoice{c.StartName(), err}
		}
		s.To = max(s.To, s.From)
	}
	if c.GivesEnd() {
		if s.To, err = ParseRelative(c.To+c.Day, today); err != nil {
			return s, &BadChoice{c.nameOr("to"), err}
		}
	}
	if !c.GivesStart() {
		s.From = min(s.From, s.To)
	}
	if s.From > s.To {
		return s, &BadChoice{"from", fmt.Errorf("--from %v is after --to %v", s.From, s.To)}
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
