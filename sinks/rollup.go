package sinks

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math/big"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// A step of a rollup is whole days, up to these sizes. It bounds the server's memory, and what a kill wastes.
const (
	rowsPerStep = 1_000_000
	daysPerStep = 2000
)

// RollupOptions say what to roll up. Days count from 1970.
type RollupOptions struct {
	From, To uint16
	Today    uint16
	Top      uint32 // length of a ranking
	// KeepFrom, unless 0, is the first day whose state is kept. Earlier days get a final rollup, whatever From says.
	// That is left to a later call, once every source is read up to where it ends now; see Registry.Closing.
	KeepFrom uint16
	// ExpectWorkers makes KeepFrom wait even before any source is bound.
	ExpectWorkers bool
	// Log hears what retention waits for, and of days that have lost rows. Nil is slog's default.
	Log *slog.Logger
}

// rollup is one call of Rollup.
type rollup struct {
	RollupOptions
	store     *Store
	ticket    Ticket
	registry  *Registry
	rewritten []uint16
	lighter   []metricDay // those that hold less than at their last rollup
}

type metricDay struct {
	metric uint64
	day    uint16
}

var markColumns = columnList{
	"metric_id UInt64", "day Date", "mass UInt128", "parts UInt64", "top UInt32", "ended Bool", "rolled_at DateTime64(3, 'UTC')",
}

// mark is a row of the table rolled.
type mark struct {
	metricDay
	weight   big.Int
	parts    uint64
	top      uint32
	ended    bool
	rolledAt time.Time
	backed   bool // the rows that it speaks for are there
}

// Rollup rewrites the days whose state changed since their last rollup, and returns them.
// Like every write it may be repeated, interrupted, or run by many at once.
func (s *Store) Rollup(ctx context.Context, o RollupOptions) (days []uint16, err error) {
	o.Log = cmp.Or(o.Log, slog.Default())
	r := &rollup{RollupOptions: o, store: s}
	err = r.run(ctx)
	return r.rewritten, err
}

func (r *rollup) run(ctx context.Context) (err error) {
	// First, so that it vouches for all that is read.
	if r.ticket, err = r.store.NewTicket(ctx); err != nil {
		return err
	}
	if err := r.readRegistry(ctx); err != nil {
		return err
	}
	for name, err := range r.registry.unreadable {
		r.Log.Warn("a metric's stored definition cannot be read, so it gets no rollups", "metric", name, "error", err)
	}
	if err := r.heedClock(ctx); err != nil {
		return err
	}
	if err := r.applyRetention(ctx); err != nil {
		return err
	}
	return r.rollUp(ctx, dayRange{from: max(r.From, r.registry.Closed), to: r.To})
}

func (r *rollup) readRegistry(ctx context.Context) (err error) {
	r.registry, err = r.store.Registry(ctx)
	return err
}

// dayRange is some days to roll up. A final rollup trusts no earlier one, as the state is about to be deleted.
type dayRange struct {
	from, to uint16
	final    bool
}

func (r *rollup) rollUp(ctx context.Context, days dayRange) error {
	last, err := r.lastMarks(ctx)
	if err != nil {
		return err
	}
	steps, err := r.planSteps(ctx, days, last)
	if err != nil {
		return err
	}
	for _, marks := range steps {
		if err := r.rollStep(ctx, marks, last, days.final); err != nil {
			return err
		}
	}
	return r.reportLosses(ctx)
}

func (r *rollup) lastMarks(ctx context.Context) (map[metricDay]*mark, error) {
	last := map[metricDay]*mark{}
	return last, r.store.query(ctx, "list rollups", nil, func(rows driver.Rows) error {
		m := new(mark)
		err := rows.Scan(&m.metric, &m.day, &m.weight, &m.parts, &m.top, &m.ended, &m.rolledAt, &m.backed)
		last[m.metricDay] = m
		return err
	})
}

// planSteps puts the days that may have changed into steps.
func (r *rollup) planSteps(ctx context.Context, within dayRange, last map[metricDay]*mark) (steps [][]*mark, err error) {
	gone := maps.Clone(last)
	var size, days uint64 // of the last step
	var day uint16
	err = r.store.query(ctx, "list parts", RollupOptions{From: within.from, To: within.to}, func(rows driver.Rows) error {
		m := new(mark)
		var count uint64
		if err := rows.Scan(&m.metric, &m.day, &m.parts, &count); err != nil {
			return err
		}
		delete(gone, m.metricDay)
		m.ended = m.day < r.Today
		metric, current := r.registry.outlines[m.metric]
		if metric.kind.Ranked {
			m.top = r.Top
		}
		old := last[m.metricDay]
		unchanged := old != nil && old.backed && old.parts == m.parts && old.top == m.top && old.ended == m.ended
		if !current || unchanged && !within.final {
			return nil
		}
		if steps == nil || day != m.day {
			day = m.day
			days++
			if steps == nil || size >= rowsPerStep || days >= daysPerStep {
				steps = append(steps, nil)
				size, days = 0, 0
			}
		}
		steps[len(steps)-1] = append(steps[len(steps)-1], m)
		size += count
		return nil
	})
	for at := range gone {
		if at.day >= within.from && at.day <= within.to {
			r.lighter = append(r.lighter, at)
		}
	}
	return steps, err
}
