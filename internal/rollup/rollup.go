// Package rollup writes each day's final figures, so that old days are quick to read and outlive their state.
// Like every write, a rollup may be repeated, interrupted, or run by many at once. Each kind says which columns it fills, and from what.
//
// A figure's weight is a number that grows with each change behind it: its latest positions, plus how many codes and members it has.
// A rollup's row carries that in the column mass. The heaviest row wins, so rivals need no lock or clock. A day's ranking is one row.
//
// A day's weight is the sum of its figures'. A day is rolled up again when that differs from the weight that was read before
// its last rollup. Timestamps would miss late inserts. Days whose rows are still in the same ClickHouse parts are not weighed,
// and the rows of a partition whose parts are the same are not even read. A large day's mark also lets the views see for themselves
// that it has not changed, and take its figures from the rollup.
package rollup

import (
	"context"
	"embed"
	"log/slog"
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
func Begin(ctx context.Context, db *sinks.DB, log *slog.Logger, today uint16) (j *Job, err error) {
	j = &Job{DB: db, Log: log, Today: today}
	if j.Ticket, err = db.NewTicket(ctx); err != nil {
		return nil, err
	}
	if err := j.ReadRegistry(ctx); err != nil {
		return nil, err
	}
	return j, j.heedClock(ctx)
}

// ReadRegistry brings Registry up to date.
func (j *Job) ReadRegistry(ctx context.Context) (err error) {
	j.Registry, err = registry.Read(ctx, j.DB)
	return err
}

func (j *Job) heedClock(ctx context.Context) error {
	var now time.Time
	if err := j.DB.Query(ctx, sql.Of("read the clock", nil), func(rows driver.Rows) error { return rows.Scan(&now) }); err != nil {
		return err
	}
	var days []calendar.Day
	for _, c := range j.Registry.Claims {
		days = append(days, c.Definition.Rule().Days(now).From)
	}
	if days == nil {
		days = append(days, calendar.Of(now.UTC()))
	} else if calendar.Day(j.Today) > slices.Max(days) {
		j.Log.Warn("this host's clock is ahead of ClickHouse's, so the rollup goes by ClickHouse's",
			"today_here", calendar.Day(j.Today).String(), "today_there", slices.Max(days).String())
	}
	j.Today = min(j.Today, uint16(slices.Min(days)))
	return nil
}

// RollUpOpen rewrites those of some days that are not closed, and have changed since their last rollup.
func (j *Job) RollUpOpen(ctx context.Context, days calendar.Span) error {
	open := func(c registry.Claim, day uint16) bool { return day >= uint16(c.Of.Closed) }
	return j.RollUp(ctx, Scope{From: max(uint16(days.From), j.Registry.Closed[registry.All]), To: uint16(days.To), Has: open})
}

// RollUp rewrites the days of a scope that have changed, or all of them if it is final.
func (j *Job) RollUp(ctx context.Context, days Scope) error {
	last, err := j.lastMarks(ctx)
	if err != nil {
		return err
	}
	changed, err := j.findChanged(ctx, days, last)
	if err != nil {
		return err
	}
	for _, marks := range inSteps(changed) {
		if err := j.rollStep(ctx, marks, last, days.Final); err != nil {
			return err
		}
	}
	return j.reportLosses(ctx)
}

// Refresh brings the rollups of some revisions up to date, as far as their metrics have any. It is for a caller
// that has changed figures, and knows nothing of the rollup job's settings.
func Refresh(ctx context.Context, db *sinks.DB, today uint16, wanted func(registry.Claim) bool) error {
	j, err := Begin(ctx, db, slog.Default(), today)
	if err != nil {
		return err
	}
	last, err := readMarks(ctx, db)
	if err != nil {
		return err
	}
	ends := map[uint64]int{} // by metric, the day after the last that is rolled up
	for at, m := range last {
		if claim := j.Registry.Claims[at.metric]; claim.Has(at.day) && m.rolledAt.After(neverRolled) {
			ends[claim.History] = max(ends[claim.History], int(at.day)+1)
			j.Top = max(j.Top, m.top)
		}
	}
	if len(ends) == 0 {
		return nil
	}
	rolledBefore := func(claim registry.Claim, day uint16) bool {
		return wanted(claim) && day >= uint16(claim.Of.Sealed) && int(day) < ends[claim.History]
	}
	return j.RollUp(ctx, Scope{To: math.MaxUint16, Has: rolledBefore})
}
