package retention

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/sinks"
)

// Run is a rollup job's part, under some settings.
func Run(ctx context.Context, job *rollup.Job, cfg *config.Config) error {
	overdue := Waiting(job.Registry) != 0
	keepFrom := firstKeptDays(job.Registry, cfg, calendar.Day(job.Today))
	err := Apply(ctx, store{job}, keepFrom)
	if err != nil || len(keepFrom) == 0 {
		return err
	}
	waiting, reasons, err := unread(ctx, store{job})
	if err != nil || waiting == nil {
		return err
	}
	const message = "retention waits until the workers have read what Kafka holds, and a later rollup will finish it"
	log := job.Log.With("keep_from", calendar.Day(latest(waiting.Before)).String())
	if overdue {
		log.Warn(message+"; what nobody counts any more needs `headcount metric retire` or `headcount source retire`",
			"because", cmp.Or(strings.Join(reasons, "; "), "no worker has looked yet"))
	} else {
		log.Info(message)
	}
	return nil
}

// firstKeptDays gives all metrics the earliest of their days, so that a month can be dropped whole, and the rest their own.
func firstKeptDays(seen *registry.Registry, cfg *config.Config, today calendar.Day) Days {
	firstOf := func(days int) uint16 {
		if days == 0 {
			return 0
		}
		return uint16(today.Plus(-days))
	}
	all := firstOf(cfg.Retention.Days)
	for name, days := range cfg.RetentionDays {
		if seen.Histories[name] == nil { // it may be about to be counted
			all = min(all, firstOf(days))
		}
	}
	first := Days{}
	for _, c := range seen.Claims {
		if c.Kind.Daily() {
			first[c.History] = firstOf(daysOf(seen, cfg, c.Of.Name))
			all = min(all, first[c.History])
		}
	}
	maps.DeleteFunc(first, func(_ uint64, day uint16) bool { return day == all })
	if all > 0 {
		first[registry.All] = all
	}
	return first
}

// daysOf returns how many a metric keeps: its own number in these settings, or else in its workers', or else retention.days.
func daysOf(seen *registry.Registry, cfg *config.Config, name string) int {
	if days, own := cfg.RetentionDays[name]; own {
		return days
	}
	if days, err := strconv.Atoi(seen.Entry(registry.Bookkeeping, ownDaysName(name)).Body); err == nil {
		return days
	}
	return cfg.Retention.Days
}

func ownDaysName(metric string) string { return "retention days of " + metric }

// NoteOwnDays is for a worker that starts. It guards against a rollup job that was given retention.days,
// but not the file with the metrics' own.
func NoteOwnDays(ctx context.Context, db *sinks.DB, seen *registry.Registry, cfg *config.Config) error {
	var changed []registry.Entry
	for _, m := range cfg.Metrics {
		name, body := ownDaysName(m.Name), ""
		if days, own := cfg.RetentionDays[m.Name]; own {
			body = strconv.Itoa(days)
		}
		if seen.Entry(registry.Bookkeeping, name).Body != body {
			changed = append(changed, seen.Next(registry.Bookkeeping, name, body))
		}
	}
	return registry.Write(ctx, db, changed...)
}

func latest(days Days) (last uint16) {
	for _, day := range days {
		last = max(last, day)
	}
	return last
}
