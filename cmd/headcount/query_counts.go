package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/internal/base/table"
	"github.com/headcount/headcount/internal/query"
)

var uvQuestion = question{
	use: "uv", short: "Page views and unique visitors by day", example: "uv\nuv --page /pricing --from 2024-03-01",
	metric: "visitors", kinds: []string{"hll"}, optional: true,
	setup: func(flags *pflag.FlagSet) answer {
		pages := flags.StringArray("page", nil, "a page, instead of the whole site; may be repeated")
		every := flags.Bool("all-pages", false, "one row for each page and day")
		return func(ctx context.Context, a *asked) error {
			return a.print(ctx, "uv", query.Args{"pages": *pages, "everyPage": *every, "withoutViews": a.Metric != "visitors"})
		}
	},
}

var uniquesQuestion = question{
	use: "uv-range", short: "Unique visitors over any days and pages, each counted once",
	example: "uv-range --month 2024-03 --page / --page /pricing", metric: "visitors", kinds: []string{"hll"}, reach: keptDays,
	setup: func(flags *pflag.FlagSet) answer {
		pages := flags.StringArray("page", nil, "a page or other key, instead of the whole site; may be repeated")
		return func(ctx context.Context, a *asked) error { return a.print(ctx, "uniques", query.Args{"pages": *pages}) }
	},
}

var topQuestion = question{
	use: "top", short: "The highest scores over any days", example: "top -n 5\ntop --metric views --day 2024-03-07",
	metric: "likes", kinds: []string{"zset"},
	setup: func(flags *pflag.FlagSet) answer {
		limit := addLimit(flags, 10)
		return func(ctx context.Context, a *asked) error { return a.print(ctx, "top", query.Args{"limit": limit()}) }
	},
}

var rankQuestion = question{
	use: "rank ITEM", short: "One item's rank and score; no row if it has none", example: "rank article:100",
	args: cobra.ExactArgs(1), metric: "likes", kinds: []string{"zset"},
	setup: func(*pflag.FlagSet) answer {
		return func(ctx context.Context, a *asked) error { return a.print(ctx, "rank", query.Args{"key": a.args[0]}) }
	},
}

var scoresQuestion = question{
	use: "scores", short: "The items within a range of scores, highest first", example: "scores --min 2 --max 100",
	metric: "likes", kinds: []string{"zset"},
	setup: func(flags *pflag.FlagSet) answer {
		low, high, limit := flags.Int64("min", 0, "lowest score (default: any)"), flags.Int64("max", 0, "highest score (default: any)"), addLimit(flags, 0)
		return func(ctx context.Context, a *asked) error {
			if !flags.Changed("min") {
				*low = math.MinInt64
			}
			if !flags.Changed("max") {
				*high = math.MaxInt64
			}
			if *low > *high {
				return errors.New("--min is above --max")
			}
			return a.print(ctx, "scores", query.Args{"min": *low, "max": *high, "limit": limit()})
		}
	},
}

// secondLook is how long an alarm must last. A flush writes the sketches and the exact members one
// beside the other, so for a moment they can disagree.
const secondLook = 2 * time.Second

var errorQuestion = question{
	use: "error", short: "The HyperLogLog's error by day, beside theory; exits 1 on an alarm", example: "error\nerror --alarms --day yesterday",
	metric: "visitors", kinds: []string{"hll"},
	setup: func(flags *pflag.FlagSet) answer {
		flags.Lookup("site").Usage = "site of the events (default: every site)"
		list := flags.Bool("alarms", false, "list the counts that raised an alarm instead")
		return func(ctx context.Context, a *asked) error {
			args := query.Args{"everySite": !flags.Changed("site"), "alarms": true}
			t, err := a.ask(ctx, "accuracy", args)
			if alarms(t) > 0 && retry.Sleep(ctx, secondLook) {
				t, err = a.ask(ctx, "accuracy", args)
			}
			raised := alarms(t)
			if err == nil && *list {
				t, err = a.ask(ctx, "errors", args)
			}
			if err != nil {
				return err
			}
			if a.format == "table" {
				showPercentages(t)
			}
			if err := t.Write(a.out, a.format); err != nil || raised == 0 {
				return err
			}
			return fmt.Errorf("alarm: %d counts are past four standard errors, or have lost a side; "+
				"`headcount query error --alarms` lists them", raised)
		}
	},
}

func alarms(accuracy table.Table) (n uint64) {
	for _, row := range accuracy.Rows {
		n += row[slices.Index(accuracy.Columns, "alarms")].(uint64)
	}
	return n
}

func showPercentages(t table.Table) {
	for _, row := range t.Rows {
		for i, cell := range row {
			if share, ok := cell.(float64); ok {
				row[i] = fmt.Sprintf("%.2f%%", 100*share)
			}
		}
	}
}
