package sinks

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math"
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
	keepFromOf map[string]uint16
	store      *Store
	ticket     Ticket
	registry   *Registry
	rewritten  []uint16
	lighter    []metricDay // those that hold less than at their last rollup
}

// Rollup rewrites the days whose state changed since their last rollup, and returns them.
// Like every write it may be repeated, interrupted, or run by many at once.
func (s *Store) Rollup(ctx context.Context, o RollupOptions) (days []uint16, err error) {
	return s.RollupKeeping(ctx, o, nil)
}

// RollupKeeping is Rollup, with a KeepFrom of their own for some metrics, by name.
func (s *Store) RollupKeeping(ctx context.Context, o RollupOptions, keepFrom map[string]uint16) (days []uint16, err error) {
	o.Log = cmp.Or(o.Log, slog.Default())
	r := &rollup{RollupOptions: o, keepFromOf: maps.Clone(keepFrom), store: s}
	err = r.run(ctx)
	return r.rewritten, err
}

func (r *rollup) run(ctx context.Context) error {
	if err := r.begin(ctx); err != nil {
		return err
	}
	for name, err := range r.registry.unreadable {
		r.Log.Warn("a metric's stored definition cannot be read, so it gets no rollups", "metric", name, "error", err)
	}
	if err := r.applyRetention(ctx); err != nil {
		return err
	}
	open := func(o outline, day uint16) bool { return day >= uint16(o.of.Closed) }
	return r.rollUp(ctx, scope{from: max(r.From, r.registry.Closed), to: r.To, has: open})
}

func (r *rollup) begin(ctx context.Context) (err error) {
	// First, so that it vouches for all that is read.
	if r.ticket, err = r.store.NewTicket(ctx); err != nil {
		return err
	}
	if err := r.readRegistry(ctx); err != nil {
		return err
	}
	return r.heedClock(ctx)
}

// rollUpAsBefore brings the rollups of some revisions up to date, as far as their metrics have any. It is for a caller
// that has changed figures, and knows nothing of the rollup job's settings.
func (s *Store) rollUpAsBefore(ctx context.Context, today uint16, wanted func(outline) bool) error {
	r := &rollup{RollupOptions: RollupOptions{Today: today, Log: slog.Default()}, store: s}
	if err := r.begin(ctx); err != nil {
		return err
	}
	last, err := r.lastMarks(ctx)
	if err != nil || len(last) == 0 {
		return err
	}
	ends := map[uint64]int{} // by metric, the day after the last that is rolled up
	for at, m := range last {
		if o := r.registry.outlines[at.metric]; o.has(at.day) {
			ends[o.History] = max(ends[o.History], int(at.day)+1)
			r.Top = max(r.Top, m.top)
		}
	}
	rolledBefore := func(o outline, day uint16) bool {
		return wanted(o) && day >= uint16(o.of.Sealed) && int(day) < ends[o.History]
	}
	return r.rollUp(ctx, scope{to: math.MaxUint16, has: rolledBefore})
}

func (r *rollup) readRegistry(ctx context.Context) (err error) {
	r.registry, err = r.store.Registry(ctx)
	return err
}

func (r *rollup) rollUp(ctx context.Context, days scope) error {
	last, err := r.lastMarks(ctx)
	if err != nil {
		return err
	}
	changed, err := r.findChanged(ctx, days, last)
	if err != nil {
		return err
	}
	for _, marks := range inSteps(changed) {
		if err := r.rollStep(ctx, marks, last, days.final); err != nil {
			return err
		}
	}
	return r.reportLosses(ctx)
}
