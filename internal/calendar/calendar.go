// Package calendar reads days, working weeks and schedules as people type them.
package calendar

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Day counts from 1970-01-01, as ClickHouse's Date does.
type Day uint16

// Last is 2149-06-06.
const Last Day = math.MaxUint16

const secondsPerDay = 24 * 60 * 60

// Of returns the date that t has in its own zone, or the nearest Day.
func Of(t time.Time) Day {
	_, offset := t.Zone()
	return Day(0).Plus(int((t.Unix() + int64(offset)) / secondsPerDay))
}

// LastBegun is the last day that has begun somewhere on Earth at a time.
func LastBegun(t time.Time) Day { return Of(t.UTC().Add(14 * time.Hour)) }

// Plus stops at the first and the last Day.
func (d Day) Plus(days int) Day { return Day(min(max(0, int(d)+days), int(Last))) }

// Time is the day's midnight in UTC.
func (d Day) Time() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

func (d Day) String() string { return d.Time().Format(time.DateOnly) }

// Month returns the month that holds the day.
func (d Day) Month() Span {
	first := d.Time().AddDate(0, 0, 1-d.Time().Day())
	return Span{Of(first), Of(first.AddDate(0, 1, -1))}
}

// Span is a run of days, with both ends.
type Span struct{ From, To Day }

// Always holds every Day.
var Always = Span{0, Last}

// Days lists them.
func (s Span) Days() (days []Day) {
	for d := int(s.From); d <= int(s.To); d++ {
		days = append(days, Day(d))
	}
	return days
}

// Describe says in words which days these are.
func (s Span) Describe() string {
	switch {
	case s == Always:
		return "on any day"
	case s.From == 0:
		return fmt.Sprint("up to ", s.To)
	case s.To == Last:
		return fmt.Sprint("from ", s.From, " on")
	}
	return fmt.Sprint("from ", s.From, " to ", s.To)
}

var separators = regexp.MustCompile(`[/.]`)

func parse(text string, layouts ...string) (Day, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, separators.ReplaceAllString(strings.TrimSpace(text), "-")); err == nil {
			return Of(t), Of(t).Time().Equal(t)
		}
	}
	return 0, false
}

// ParseDay takes only dates that start with the year, as the others are ambiguous.
func ParseDay(text string) (Day, error) {
	if day, ok := parse(text, "2006-1-2", "20060102"); ok {
		return day, nil
	}
	return 0, fmt.Errorf("want a date from 1970 to 2149 with the year first, such as 2024-03-07; got %q", text)
}

// ParseMonth takes a month, or any day in it.
func ParseMonth(text string) (Span, error) {
	if day, ok := parse(text, "2006-1", "200601", "2006-1-2"); ok {
		return day.Month(), nil
	}
	return Span{}, fmt.Errorf("want a month such as 2024-03, got %q", text)
}

// Workdays is a working week less holidays.
type Workdays struct {
	week     [7]bool
	holidays map[Day]bool
}

// NewWorkdays takes names of days and runs of them, such as sun-thu, and dates.
func NewWorkdays(week, holidays []string) (*Workdays, error) {
	w := &Workdays{holidays: map[Day]bool{}}
	for _, run := range week {
		ends := strings.Split(run, "-")
		first, last := weekday(ends[0]), weekday(ends[len(ends)-1])
		if first < 0 || last < 0 || len(ends) > 2 {
			return nil, fmt.Errorf("workdays: want days such as mon-fri or sat, got %q", run)
		}
		for i := range (last-first+7)%7 + 1 {
			w.week[(first+i)%7] = true
		}
	}
	for _, text := range holidays {
		day, err := ParseDay(text)
		if err != nil {
			return nil, fmt.Errorf("holidays: %w", err)
		}
		w.holidays[day] = true
	}
	return w, nil
}

func weekday(name string) int {
	name = strings.ToLower(strings.TrimSpace(name))
	for day := range 7 {
		if len(name) >= 2 && strings.HasPrefix(strings.ToLower(time.Weekday(day).String()), name) {
			return day
		}
	}
	return -1
}

// In lists the working days of a span.
func (w *Workdays) In(s Span) []Day {
	return slices.DeleteFunc(s.Days(), func(d Day) bool { return !w.week[d.Time().Weekday()] || w.holidays[d] })
}

// Schedule reads a crontab line's five fields, or a word such as @hourly.
func Schedule(spec string) (cron.Schedule, error) {
	var schedule cron.Schedule
	if !strings.Contains(spec, "TZ=") { // timezone decides that, and the parser panics on one with no fields
		schedule, _ = cron.ParseStandard(spec)
	}
	if schedule == nil || schedule.Next(time.Now()).IsZero() {
		return nil, fmt.Errorf("want five crontab fields, @hourly, @daily or @every 10m; got %q", spec)
	}
	return schedule, nil
}
