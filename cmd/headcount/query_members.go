package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/table"
	"github.com/headcount/headcount/internal/query"
)

// withMembers are the kinds that keep exact members. An hll metric does for its total, as its audit.
var withMembers = []string{"bitmap", "hll"}

// addPlace adds --place, and returns what adds it to a question's parameters.
func addPlace(flags *pflag.FlagSet) func(context.Context, *asked, query.Args) (query.Args, error) {
	place := flags.String("place", "", "a place or other key of a bitmap metric, instead of the total")
	return func(ctx context.Context, a *asked, args query.Args) (query.Args, error) {
		if args["key"] = *place; *place != "" {
			return args, a.db.CheckMetric(ctx, a.Metric, "bitmap")
		}
		return args, nil
	}
}

// atPlace answers with a template, for the total or for --place.
func atPlace(flags *pflag.FlagSet, name string, parameters func(*asked) (query.Args, error)) answer {
	place := addPlace(flags)
	return func(ctx context.Context, a *asked) error {
		args, err := parameters(a)
		if err == nil {
			args, err = place(ctx, a, args)
		}
		if err != nil {
			return err
		}
		return a.print(ctx, name, args)
	}
}

var attendanceQuestion = question{
	use: "attendance", short: "Users who checked in, by day", example: "attendance --month 2024-03 --all-places",
	metric: "attendance", kinds: []string{"bitmap"},
	setup: func(flags *pflag.FlagSet) answer {
		every := flags.Bool("all-places", false, "one row for each place and day")
		return atPlace(flags, "attendance", func(*asked) (query.Args, error) { return query.Args{"everyPlace": *every}, nil })
	},
}

var calendarQuestion = question{
	use: "calendar USER", short: "One user's month, day by day", example: "calendar 1001 --month 2024-03",
	args: cobra.ExactArgs(1), metric: "attendance", kinds: withMembers, reach: keptMonth,
	setup: func(flags *pflag.FlagSet) answer {
		place := addPlace(flags)
		return func(ctx context.Context, a *asked) error {
			args, err := place(ctx, a, query.Args{"member": a.args[0]})
			if err != nil {
				return err
			}
			t, err := a.ask(ctx, "calendar", args)
			if err != nil {
				return err
			}
			if a.format == "table" {
				t = asWeeks(t, a.From)
			}
			return t.Write(a.out, a.format)
		}
	},
}

// asWeeks lays out rows of (day, present) as a wall calendar.
func asWeeks(days table.Table, first calendar.Day) table.Table {
	t := table.Table{Columns: []string{"", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}}
	for i, row := range days.Rows {
		day := first.Plus(i).Time()
		column := 1 + (int(day.Weekday())+6)%7
		if newMonth := i == 0 || day.Day() == 1; newMonth || column == 1 {
			if t.Rows = append(t.Rows, make([]any, len(t.Columns))); newMonth {
				t.Rows[len(t.Rows)-1][0] = day.Format("Jan 2006")
			}
		}
		t.Rows[len(t.Rows)-1][column] = fmt.Sprintf("%2d %s", day.Day(), map[any]string{true: "✓", false: " "}[row[1]])
	}
	return t
}

// addListing adds the flags of a list of members, and returns what adds them to a question's parameters.
func addListing(flags *pflag.FlagSet) func(query.Args) query.Args {
	count, limit := flags.Bool("count", false, "only say how many"), addLimit(flags, 0)
	return func(args query.Args) query.Args {
		args["count"], args["limit"] = *count, limit()
		return args
	}
}

var fullAttendanceQuestion = question{
	use: "full-attendance", short: "Users who checked in on every working day so far",
	example: "full-attendance --month 2024-03\nfull-attendance --month 2024-03 --workdays sun-thu --holidays 2024-03-11",
	metric:  "attendance", kinds: withMembers, reach: keptMonth,
	setup: func(flags *pflag.FlagSet) answer {
		week := flags.StringSlice("workdays", nil, "working week, such as mon-fri or mon-sun (default: calendar.workdays)")
		holidays := flags.StringSlice("holidays", nil, "days off, besides calendar.holidays")
		listing := addListing(flags)
		return atPlace(flags, "full attendance", func(a *asked) (query.Args, error) {
			if *week == nil {
				*week = a.cfg.Calendar.Workdays
			}
			workdays, err := calendar.NewWorkdays(*week, slices.Concat(*holidays, a.cfg.Calendar.Holidays))
			if err != nil {
				return nil, fmt.Errorf("--%w", err)
			}
			days := workdays.In(calendar.Span{From: a.From, To: min(a.To, a.today())})
			if len(days) == 0 {
				return nil, fmt.Errorf("no working day from %v to %v has come yet", a.From, a.To)
			}
			return listing(query.Args{"days": query.Dates(days)}), nil
		})
	},
}

var streaksQuestion = question{
	use: "streaks [USER]", short: "The longest runs of days, across months", example: "streaks -n 5\nstreaks 1001",
	args: cobra.MaximumNArgs(1), metric: "attendance", kinds: withMembers, reach: keptDays,
	setup: func(flags *pflag.FlagSet) answer {
		limit := addLimit(flags, 10)
		return atPlace(flags, "streaks", func(a *asked) (query.Args, error) {
			return query.Args{"member": append(a.args, "")[0], "limit": limit()}, nil
		})
	},
}

var retentionQuestion = question{
	use: "retention", short: "How many of each day's new users came back N days later",
	example: "retention --after 1,7,30\nretention --metric attendance --active", metric: "visitors", kinds: withMembers, reach: keptDays,
	setup: func(flags *pflag.FlagSet) answer {
		after := flags.IntSlice("after", []int{1, 7, 30}, "the numbers of days")
		active := flags.Bool("active", false, "follow all of a day's users, not only the new ones")
		return atPlace(flags, "retention", func(a *asked) (query.Args, error) {
			if len(*after) == 0 || len(*after) > 100 || slices.Min(*after) < 1 || slices.Max(*after) > int(calendar.Last) {
				return nil, errors.New("--after: want up to 100 numbers of days, each from 1 to 65535")
			}
			if !*active {
				a.warnOfNewcomers()
			}
			return query.Args{"after": *after, "active": *active, "latest": a.latest.String()}, nil
		})
	},
}

var growthQuestion = question{
	use: "new-users", short: "New against returning users, by day", example: "new-users --month 2024-03",
	metric: "visitors", kinds: withMembers, reach: keptDays,
	setup: func(flags *pflag.FlagSet) answer {
		return atPlace(flags, "growth", func(a *asked) (query.Args, error) {
			a.warnOfNewcomers()
			return query.Args{}, nil
		})
	},
}
