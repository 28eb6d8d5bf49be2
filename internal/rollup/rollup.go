// Package rollup writes each day's final figures, so that old days are quick to read and outlive their state.
// Like every write, a rollup may be repeated, interrupted, or run by many at once. Each kind says which columns it fills, and from what.
//
// A figure's weight is a number that grows with each change behind it: its latest positions, plus how many codes and members it has.
// A rollup's row carries that in the column mass. The heaviest row wins, so rivals need no lock or clock. A day's ranking is one row.
//
// A day's weight is the sum of its figures'. A day is rolled up again when that differs from the weight that was read before
// its last rollup. Timestamps would miss late inserts. Days whose rows are still in the same ClickHouse parts are not weighed.
package rollup

import (
	"context"
	"embed"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

//go:embed *.sql
var files embed.FS

var sql = sinks.NewQueries(files)

// Job is one run of rollups.
type Job struct {
	DB  *sinks.DB
	Log *slog.Logger
	// Ticket vouches for all that the job reads.
	Ticket   sinks.Ticket
	Registry *registry.Registry
	// Today is no later than by ClickHouse's clock, as days that have ended may be deleted, which cannot be undone.
	Today uint16
	// Top is the length of a ranking.
	Top uint32
	// Rewritten has the days whose rollups it has written.
	Rewritten []uint16

	lighter []metricDay // those that hold less than at their last rollup
}

// Begin starts a job.
func Begin(ctx context.Context, db *sinks.DB, log *slog.Logger, today uint16) (r *Job, err error) {
	r = &Job{DB: db, Log: log, Today: today}
	if r.Ticket, err = db.NewTicket(ctx); err != nil {
		return nil, err
	}
	if err := r.ReadRegistry(ctx); err != nil {
		return nil, err
	}
	return r, r.heedClock(ctx)
}

// ReadRegistry brings Registry up to date.
func (r *Job) ReadRegistry(ctx context.Context) (err error) {
	r.Registry, err = registry.Read(ctx, r.DB)
	return err
}

func (r *Job) heedClock(ctx context.Context) error {
	var now time.Time
	if err := r.DB.Query(ctx, sql.Of("read the clock", nil), func(rows driver.Rows) error { return rows.Scan(&now) }); err != nil {
		return err
	}
	var days []calendar.Day
	for _, c := range r.Registry.Claims {
		days = append(days, c.Definition.Rule().Days(now).From)
	}
	if days == nil {
		days = append(days, calendar.Of(now.UTC()))
	} else if calendar.Day(r.Today) > slices.Max(days) {
		r.Log.Warn("this host's clock is ahead of ClickHouse's, so the rollup goes by ClickHouse's",
			"today_here", calendar.Day(r.Today).String(), "today_there", slices.Max(days).String())
	}
	r.Today = min(r.Today, uint16(slices.Min(days)))
	return nil
}

// RollUpOpen rewrites those of some days that are not closed, and have changed since their last rollup.
func (r *Job) RollUpOpen(ctx context.Context, days calendar.Span) error {
	open := func(c registry.Claim, day uint16) bool { return day >= uint16(c.Of.Closed) }
	return r.RollUp(ctx, Scope{From: max(uint16(days.From), r.Registry.Closed[registry.All]), To: uint16(days.To), Has: open})
}

// RollUp rewrites the days of a scope that have changed, or all of them if it is final.
func (r *Job) RollUp(ctx context.Context, days Scope) error {
	last, err := r.lastMarks(ctx)
	if err != nil {
		return err
	}
	changed, err := r.findChanged(ctx, days, last)
	if err != nil {
		return err
	}
	for _, marks := range inSteps(changed) {
		if err := r.rollStep(ctx, marks, last, days.Final); err != nil {
			return err
		}
	}
	return r.reportLosses(ctx)
}

// Refresh brings the rollups of some revisions up to date, as far as their metrics have any. It is for a caller
// that has changed figures, and knows nothing of the rollup job's settings.
func Refresh(ctx context.Context, db *sinks.DB, today uint16, wanted func(registry.Claim) bool) error {
	r, err := Begin(ctx, db, slog.Default(), today)
	if err != nil {
		return err
	}
	last, err := r.lastMarks(ctx)
	if err != nil || len(last) == 0 {
		return err
	}
	ends := map[uint64]int{} // by metric, the day after the last that is rolled up
	for at, m := range last {
		if o := r.Registry.Claims[at.metric]; o.Has(at.day) {
			ends[o.History] = max(ends[o.History], int(at.day)+1)
			r.Top = max(r.Top, m.top)
		}
	}
	rolledBefore := func(o registry.Claim, day uint16) bool {
		return wanted(o) && day >= uint16(o.Of.Sealed) && int(day) < ends[o.History]
	}
	return r.RollUp(ctx, Scope{To: math.MaxUint16, Has: rolledBefore})
}

// ChangedDays lists the days whose state may have changed since their last rollup.
func ChangedDays(ctx context.Context, db *sinks.DB) ([]uint16, error) {
	r := &Job{DB: db}
	if err := r.ReadRegistry(ctx); err != nil {
		return nil, err
	}
	last, err := r.lastMarks(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := listParts(ctx, db, 0, math.MaxUint16)
	days := map[uint16]bool{}
	for at, m := range listed {
		if old := last[at]; old == nil || old.parts != m.parts {
			days[at.day] = true
		}
	}
	return slices.Sorted(maps.Keys(days)), err
}
