package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/table"
)

// withMembers are the kinds that keep exact members. An hll metric does for its total, as its audit.
var withMembers = []string{"bitmap", "hll"}

// atPlace is the first arguments of a member_ view.
const atPlace = "metric = @metric, site = @site, key = @place"

var place = Param{
	Name: "place", Default: "", Help: "a place or other key of a bitmap metric, instead of the total", names: registry.Keys,
	check: func(a *asked) error { return a.checkPlaces(value[string](a, "place")) },
}

func (a *asked) checkPlaces(places ...string) error {
	if slices.Max(places) == "" {
		return nil
	}
	return a.stored.checkMetric(a.metric(), "bitmap")
}

var attendance = &Question{
	Name: "attendance", Summary: "Users who checked in, by day",
	Example: "attendance --month 2024-03 --all-places",
	Kinds:   []string{"bitmap"}, Metric: "attendance", Days: AnyDay,
	Params: []Param{place, {Name: "all-places", Default: false, Help: "one row for each place and day"}},
	SQL: `
		SELECT day, {{if .all_places}}key AS place,{{end}} members AS users
		FROM member_count_index(metric = @metric, unchanged = @unchanged)
		WHERE ` + inScope + ` AND {{if .all_places}}key != ''{{else}}{{passes "key" "key" "IN @place"}}{{end}}
		ORDER BY day, key`,
	Columns: []Column{dayColumn, {"place", Text}, {"users", Integer}},
	prepare: findUnchangedDays,
}

var userCalendar = &Question{
	Name: "calendar", Summary: "One user's month, day by day",
	Example: "calendar 1001 --month 2024-03",
	Kinds:   withMembers, Metric: "attendance", Days: KeptMonth, IDs: ReadableIDs,
	Params: []Param{argument("user", "a user's id").naming(registry.IDs), place},
	SQL: `
		SELECT toDate(@from) + number AS day,
			toBool(day IN (SELECT day FROM ` + view("member_days", atPlace+", member = @spellings") + `
				WHERE day BETWEEN @from AND @to)) AS present
		FROM (SELECT arrayJoin(range(toUInt16(toDate(@to) - toDate(@from) + 1))) AS number)
		ORDER BY day`,
	Columns: []Column{dayColumn, {"present", Boolean}},
	lookup:  lookup{"user", lookUpCalendar},
	prepare: warnOfImportsOnAskedDays,
	answer: func(ctx context.Context, a *asked, out table.Output) error {
		t, err := a.table(ctx)
		if err != nil {
			return err
		}
		if a.ForPeople {
			t = asWeeks(t.Column("present"), a.span.From)
		}
		return t.Copy(out)
	},
}

// asWeeks lays out a run of days as a wall calendar.
func asWeeks(present []any, first calendar.Day) table.Table {
	t := table.Table{Columns: []string{"", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}}
	var week []any
	for i := range present {
		day := first.Plus(i).Time()
		column := 1 + (int(day.Weekday())+6)%7
		newMonth := i == 0 || day.Day() == 1
		if newMonth || column == 1 {
			week = make([]any, len(t.Columns))
			t.Rows = append(t.Rows, week)
		}
		if newMonth {
			week[0] = day.Format("Jan 2006")
		}
		mark := " "
		if present[i].(bool) {
			mark = "✓"
		}
		week[column] = fmt.Sprintf("%2d %s", day.Day(), mark)
	}
	return t
}

var fullAttendance = &Question{
	Name: "full-attendance", Summary: "Users who checked in on every working day so far",
	Example: "full-attendance --month 2024-03\nfull-attendance --month 2024-03 --workdays sun-thu --holidays 2024-03-11",
	Kinds:   withMembers, Metric: "attendance", Days: KeptMonth, IDs: ReadableIDs,
	Params: []Param{
		{Name: "workdays", Default: List(nil), Help: "working week, such as mon-fri or mon-sun (default: calendar.workdays)"},
		{Name: "holidays", Default: List(nil), Help: "days off, besides calendar.holidays"},
		place, count, limit(0),
	},
	SQL: `
		SELECT {{if .count}}count() AS count{{else}}member AS user{{end}}
		FROM ` + ofDaysAndPlaces("intersection"),
	Columns: []Column{{"user", Text}, {"count", Integer}}, SortedBy: "user",
	prepare: findWorkdays,
}

func findWorkdays(ctx context.Context, a *asked) error {
	week := a.Config.Calendar.Workdays
	if a.given("workdays") {
		week = value[List](a, "workdays")
	}
	workdays, err := calendar.NewWorkdays(week, slices.Concat(value[List](a, "holidays"), a.Config.Calendar.Holidays))
	if err != nil {
		param, _, _ := strings.Cut(err.Error(), ":")
		return Refuse(param, "--%w", err)
	}
	var days []string
	for _, day := range workdays.In(calendar.Span{From: a.span.From, To: min(a.span.To, a.today)}) {
		days = append(days, day.String())
	}
	if len(days) == 0 {
		return Refuse("workdays", "no working day from %v to %v has come yet", a.span.From, a.span.To)
	}
	a.values["days"], a.values["places"] = days, slices.Repeat([]string{value[string](a, "place")}, len(days))
	return a.warnOfImports(ctx, a.span)
}

var streaks = &Question{
	Name: "streaks", Summary: "The longest runs of days, across months",
	Example: "streaks -n 5\nstreaks 1001",
	Kinds:   withMembers, Metric: "attendance", Days: KeptDays, IDs: ReadableIDs,
	Params: []Param{{Name: "user", Default: "", Syntax: OptionalArgument, Help: "only this user", names: registry.IDs}, place, limit(10)},
	SQL: `
		SELECT member AS user, days, longest_streak, streak_from, streak_to, current_streak
		FROM ` + view("member_streaks", atPlace+", from = @from, to = @to, member = @spellings") + `
		ORDER BY longest_streak DESC, days DESC, user LIMIT @limit`,
	Columns: []Column{
		{"user", Text}, {"days", Integer}, {"longest_streak", Integer},
		{"streak_from", Date}, {"streak_to", Date}, {"current_streak", Integer},
	},
	prepare: warnOfImportsOnAskedDays,
}

// A day that has not come yet is left out, as nobody could have returned on it.
var retention = &Question{
	Name: "retention", Summary: "How many of each day's new users came back N days later",
	Example: "retention --after 1,7,30\nretention --metric attendance --active",
	Kinds:   withMembers, Metric: "visitors", Days: KeptDays, IDs: MatchingIDs,
	Params: []Param{
		{Name: "after", Default: []int{1, 7, 30}, Help: "the numbers of days", check: checkDaysAfter},
		{Name: "active", Default: false, Help: "follow all of a day's users, not only the new ones"},
		place,
	},
	SQL: `
		SELECT day, after_days, {{if .active}}active AS users, active_retained{{else}}new AS users, new_retained{{end}} AS retained,
			round(retained / users, 4) AS rate
		FROM ` + view("member_retention_since", atPlace+", from = @from, to = @to, after = @after, since = @since") + `
		WHERE users > 0 AND toInt32(day) + after_days <= toInt32(toDate(@latest))
		ORDER BY day, after_days`,
	Columns: []Column{dayColumn, {"after_days", Integer}, {"users", Integer}, {"retained", Integer}, {"rate", Number}},
	prepare: func(ctx context.Context, a *asked) error {
		followed := calendar.Span{From: a.span.From, To: a.span.To.Plus(slices.Max(value[[]int](a, "after")))}
		if !value[bool](a, "active") {
			followed.From = a.since
			a.warnOfNewcomers()
		}
		a.values["latest"] = a.latest.String()
		return a.warnOfImports(ctx, followed)
	},
}

func checkDaysAfter(a *asked) error {
	after := value[[]int](a, "after")
	if len(after) == 0 || len(after) > 100 || slices.Min(after) < 1 || slices.Max(after) > int(calendar.Last) {
		return errors.New("--after: want up to 100 numbers of days, each from 1 to 65535")
	}
	return nil
}

var newUsers = &Question{
	Name: "new-users", Summary: "New against returning users, by day",
	Example: "new-users --month 2024-03",
	Kinds:   withMembers, Metric: "visitors", Days: KeptDays, IDs: MatchingIDs,
	Params: []Param{place},
	SQL: `
		SELECT day, members AS users, new, returning
		FROM ` + view("member_growth_since", atPlace+", from = @from, to = @to, since = @since") + ` ORDER BY day`,
	Columns: []Column{dayColumn, {"users", Integer}, {"new", Integer}, {"returning", Integer}},
	prepare: func(ctx context.Context, a *asked) error {
		a.warnOfNewcomers()
		return a.warnOfImports(ctx, calendar.Span{From: a.since, To: a.span.To})
	},
}
