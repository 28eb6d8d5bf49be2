package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/cli/redismove"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/registry"
)

const patternHelp = `PATTERN is the keys' names, with placeholders: {site}, {key} (a page or place), {day}, {member} and {month}.
  hll      {key}:{day}                      without {key}, the site's total
  zset     likes:{day}                      its members are the items
  bitmap   uid:dateSign:{member}:{month}    bit n is day n
  bitmap   sign:{day}                       bit n is user n
A day is read as 20230921 or 2023-09-21. It is written the first way, or the second for {day:-}.
A brace of the name itself is written \{.
The server is redis.url. Any node of a Redis Cluster stands for the whole cluster.`

// skipsLogged keeps a wrong pattern on a large Redis from filling the terminal.
const skipsLogged = 100

func redisCommand() *cobra.Command {
	in, out := redismove.Options{Importing: true}, redismove.Options{}
	importing := moveCommand(&in, "import", "Merge Redis keys into a metric; it can be run twice", "visitors 'uv:{key}:{day}'", importKeys)
	importing.Flags().StringVar(&in.Source, "source", "", "a name for this Redis, if another has sorted sets of the same names to be added")
	importing.Flags().BoolVar(&in.Replace, "replace", false, "replace the scores of earlier imports, whichever server they came from")
	exporting := moveCommand(&out, "export", "Write a metric as Redis keys",
		"attendance 'uid:dateSign:{member}:{month}' --replace", exportKeys)
	exporting.Flags().BoolVar(&out.Replace, "replace", false, "overwrite keys that exist")
	const short = "Move HyperLogLogs, sorted sets and bitmaps from or to Redis"
	return parent("redis", short, importing.Example+"\n"+exporting.Example, importing, exporting)
}

type mover func(context.Context, *env, *redismove.Job, *registry.Registry) error

func importKeys(ctx context.Context, e *env, j *redismove.Job, seen *registry.Registry) error {
	return showMove(e, j, "Imported", func() error { return j.Import(ctx, e.db, seen) })
}

func exportKeys(ctx context.Context, e *env, j *redismove.Job, seen *registry.Registry) error {
	db, err := query.Open(e.cfg.ClickHouse)
	if err != nil {
		return err
	}
	defer db.Close()
	days, err := j.StoredDays(ctx, db, e.log)
	if err != nil {
		return err
	}
	return showMove(e, j, "Exported", func() error { return j.Export(ctx, e.db, seen, days) })
}

func moveCommand(o *redismove.Options, verb, short, example string, move mover) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " METRIC PATTERN", Short: short, Long: short + ".\n\n" + patternHelp,
		Example: "  headcount redis " + verb + " " + example, Args: cobra.ExactArgs(2)}
	days := addDays(cmd.Flags())
	cmd.Flags().StringVar(&o.Site, "site", "", "site, when the pattern has no {site}")
	cmd.Flags().IntVar(&o.FirstBit, "first-bit", 1, "the bit of a month's first day")
	cmd.RunE = withDatabase(func(ctx context.Context, e *env) (err error) {
		o.Pattern = e.args[1]
		o.FirstBitGiven = cmd.Flags().Changed("first-bit")
		if o.Metric, err = e.cfg.Metric(e.args[0]); err != nil {
			return err
		}
		if o.Days, err = days.Span(e.cfg.Days.Day(time.Now(), o.Site), calendar.Always); err != nil {
			return err
		}
		j, err := redismove.New(e.cfg.Redis, *o)
		if err != nil {
			return err
		}
		defer j.Close()
		if err := j.Connect(ctx); err != nil {
			return err
		}
		if err := e.db.Prepare(ctx, e.cfg.ClickHouse); err != nil {
			return err
		}
		seen, err := e.planner().Register(ctx, j.Metric)
		if err != nil {
			return err
		}
		return move(ctx, e, j, seen)
	})
	return cmd
}

// showMove runs a job with a progress bar, and says what it did.
func showMove(e *env, j *redismove.Job, did string, run func() error) error {
	bar := e.progress("keys", -1, progressbar.OptionShowCount())
	j.Progress = func() { _ = bar.Add(1) }
	j.Skipped = func(key string, why error) {
		_ = bar.Clear()
		if j.Failed <= skipsLogged {
			e.log.Warn("skipped", "key", key, "reason", why)
		} else {
			e.log.Debug("skipped", "key", key, "reason", why)
		}
	}
	err := run()
	_ = bar.Close()
	if err != nil {
		return fmt.Errorf("%w; it is safe to run this again", err)
	}
	e.printf("%s %d keys, and skipped %d.\n", did, j.Moved, j.Failed)
	if j.Failed > skipsLogged {
		e.printf("With --log.level debug, all that are skipped are listed.\n")
	}
	if j.Moved == 0 {
		return errors.New("no key was moved; check the pattern, the site and the days")
	}
	return nil
}
