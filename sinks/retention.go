package sinks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/retention"
)

// LogEnds reports the position at which each partition of a source ends, or 0 for one that holds no record.
type LogEnds struct {
	Metric, Source uint64
	Positions      []int64
}

// WriteLogEnds answers Registry.Closing. The ends must have been read from Kafka after that registry was.
func (s *Store) WriteLogEnds(ctx context.Context, closing uint64, ends []LogEnds) error {
	return insert(ctx, s, "log_ends", "request_id, metric_id, source_id, positions", ends,
		func(e LogEnds) []any { return []any{closing, e.Metric, e.Source, e.Positions} })
}

// heedClock moves the options back if the caller's clock is ahead of ClickHouse's, as a deletion cannot be undone.
func (r *rollup) heedClock(ctx context.Context) error {
	var now time.Time
	if err := r.store.query(ctx, "read the clock", nil, func(rows driver.Rows) error { return rows.Scan(&now) }); err != nil {
		return err
	}
	var days []calendar.Day
	for _, m := range r.registry.outlines {
		days = append(days, m.rule.Days(now).From)
	}
	if days == nil {
		days = append(days, calendar.Of(now.UTC()))
	} else if calendar.Day(r.Today) > slices.Max(days) {
		r.Log.Warn("this host's clock is ahead of ClickHouse's, so the rollup goes by ClickHouse's",
			"today_here", calendar.Day(r.Today).String(), "today_there", slices.Max(days).String())
	}
	today := slices.Min(days)
	ahead := max(0, int(r.Today)-int(today))
	r.Today = min(r.Today, uint16(today))
	moveBack := func(day uint16) uint16 { return uint16(min(calendar.Day(day).Plus(-ahead), today)) }
	r.KeepFrom = moveBack(r.KeepFrom)
	for name, day := range r.keepFromOf {
		r.keepFromOf[name] = moveBack(day)
	}
	return nil
}

// keepFrom gives all metrics the earliest of their days, so that a month can be dropped whole, and the rest their own.
func (r *rollup) keepFrom() retention.Days {
	days := retention.Days{retention.All: r.KeepFrom}
	for name, day := range r.keepFromOf {
		if r.registry.Histories[name] == nil { // it may be about to be counted
			days[retention.All] = min(days[retention.All], day)
		}
	}
	for _, o := range r.registry.outlines {
		day, own := r.keepFromOf[o.of.Name]
		if !own {
			day = r.KeepFrom
		}
		if o.kind.Daily {
			days[o.History], days[retention.All] = day, min(days[retention.All], day)
		}
	}
	all := days[retention.All]
	maps.DeleteFunc(days, func(metric uint64, day uint16) bool { return day == 0 || day == all && metric != retention.All })
	return days
}

// CloseIfRead grants Registry.Closing, if the checkpoints have passed the ends that WriteLogEnds reported.
func (s *Store) CloseIfRead(ctx context.Context) error {
	store := retentionStore{&rollup{store: s}}
	// The first look only saves a ticket, which must be older than the reads that it vouches for.
	waiting, reasons, err := retention.Unread(ctx, store)
	if err != nil || waiting == nil || len(reasons) > 0 {
		return err
	}
	if store.ticket, err = s.NewTicket(ctx); err != nil {
		return err
	}
	return retention.Grant(ctx, store)
}

func (r *rollup) applyRetention(ctx context.Context) error {
	store := retentionStore{r}
	overdue := r.registry.Closing != 0
	keepFrom := r.keepFrom()
	err := retention.Apply(ctx, store, keepFrom)
	if err != nil || len(keepFrom) == 0 {
		return err
	}
	waiting, reasons, err := retention.Unread(ctx, store)
	if err != nil || waiting == nil {
		return err
	}
	const message = "retention waits until the workers have read what Kafka holds, and a later rollup will finish it"
	log := r.Log.With("keep_from", calendar.Day(latest(waiting.Before)).String())
	switch {
	case len(r.registry.Sources) == 0 && !r.ExpectWorkers: // so there is no Kafka to wait for
		if err := store.Close(ctx, waiting.Before); err != nil {
			return err
		}
		err = retention.Apply(ctx, store, nil)
	case !overdue:
		log.Info(message)
	default:
		log.Warn(message+"; what nobody counts any more needs `headcount metric retire` or `headcount source retire`",
			"because", cmp.Or(strings.Join(reasons, "; "), "no worker has looked yet"))
	}
	return err
}

func latest(days retention.Days) (last uint16) {
	for _, day := range days {
		last = max(last, day)
	}
	return last
}

func ownRetentionName(metric string) string { return "retention days of " + metric }

// OwnRetention returns the retention_days with which a metric's workers last started, if they had any.
func (r *Registry) OwnRetention(metric string) (days int, own bool) {
	days, err := strconv.Atoi(r.entry(bookkeeping, ownRetentionName(metric)).body)
	return days, err == nil
}

// NoteRetention stores what OwnRetention returns.
func (s *Store) NoteRetention(ctx context.Context, seen *Registry, metric string, days int, own bool) error {
	name, body := ownRetentionName(metric), ""
	if own {
		body = strconv.Itoa(days)
	}
	if seen.entry(bookkeeping, name).body == body {
		return nil
	}
	return s.register(ctx, seen, bookkeeping, name, body)
}
