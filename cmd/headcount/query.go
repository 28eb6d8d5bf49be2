package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/table"
	"github.com/headcount/headcount/internal/query"
)

func queryCommand() *cobra.Command {
	var commands []*cobra.Command
	for _, q := range []question{uvQuestion, uniquesQuestion, topQuestion, rankQuestion, scoresQuestion, errorQuestion,
		attendanceQuestion, calendarQuestion, fullAttendanceQuestion, streaksQuestion, retentionQuestion, growthQuestion,
		membersQuestion, isMemberQuestion, onlineQuestion, commentsQuestion,
		algebraQuestion("intersect", "intersection", "Members of all the sets"), algebraQuestion("union", "union", "Members of any of the sets"),
		algebraQuestion("diff", "difference", "Members of the first set and of no other")} {
		commands = append(commands, q.command())
	}
	return group("query", "Ask the figures a question", "  headcount query uv --month 2024-03\n  headcount query top --metric likes --format csv", commands...)
}

// question is a command under query.
type question struct {
	use, short, example string
	args                cobra.PositionalArgs // none if nil
	metric              string               // the default
	optional            bool                 // whether it answers where the default metric is not stored
	kinds               []string
	reach               reach
	// setup adds the question's own flags, and returns what answers it.
	setup func(*pflag.FlagSet) answer
}

type answer func(context.Context, *asked) error

// asked is a question with its common flags read.
type asked struct {
	*env
	query.Scope
	db     *query.DB
	stored query.Stored
	days   *dayFlags
	latest calendar.Day // the last that has begun and has the metric's state
	format string
}

func (q question) command() *cobra.Command {
	cmd := &cobra.Command{Use: q.use, Short: q.short, Args: cobra.NoArgs,
		Example: "  headcount query " + strings.ReplaceAll(q.example, "\n", "\n  headcount query ")}
	if q.args != nil {
		cmd.Args = q.args
	}
	a, flags := &asked{days: new(dayFlags)}, cmd.Flags()
	flags.StringVar(&a.Site, "site", "", "site of the events")
	flags.StringVar(&a.Metric, "metric", q.metric, "a metric of kind "+strings.Join(q.kinds, " or "))
	if q.reach != noDays {
		a.days = addDays(flags)
	}
	f, answer := addFormat(flags), q.setup(flags)
	cmd.RunE = ask(func(ctx context.Context, e *env, db *query.DB) (err error) {
		a.env, a.db, a.format = e, db, f.String()
		if a.stored, err = db.Stored(ctx); err != nil {
			return err
		}
		e.useZone(a.stored.Timezone)
		if !q.optional || a.Metric != q.metric {
			if err := db.CheckMetric(ctx, a.Metric, q.kinds...); err != nil {
				return err
			}
		}
		if err := a.settleDays(ctx, q.reach); err != nil {
			return err
		}
		return answer(ctx, a)
	})
	return cmd
}

func (a *asked) ask(ctx context.Context, name string, args query.Args) (table.Table, error) {
	return a.db.Ask(ctx, name, a.Scope, args)
}

func (a *asked) print(ctx context.Context, name string, args query.Args) error {
	out := table.NewWriter(a.out, a.format)
	if err := a.db.Stream(ctx, out, name, a.Scope, args); err != nil {
		return err
	}
	if out.Empty() {
		a.hintAtSites(ctx)
	}
	return out.Close()
}

func (a *asked) hintAtSites(ctx context.Context) {
	sites, err := a.ask(ctx, "sites", nil)
	if err == nil && len(sites.Rows) > 0 && !slices.ContainsFunc(sites.Rows, func(row []any) bool { return row[0] == a.Site }) {
		a.log.Warn("this site has no daily figures; name another with --site", "site", a.Site, "others", fmt.Sprint(slices.Concat(sites.Rows[:min(10, len(sites.Rows))]...)))
	}
}

// addLimit adds --limit, and returns its value for SQL.
func addLimit(flags *pflag.FlagSet, rows uint64) func() uint64 {
	flags.Uint64VarP(&rows, "limit", "n", rows, "rows at most; 0 is all")
	return func() uint64 {
		if rows == 0 || rows > math.MaxInt64 {
			return math.MaxInt64
		}
		return rows
	}
}
