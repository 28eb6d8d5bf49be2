package sinks

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/erasure"
	"github.com/headcount/headcount/internal/servers/chconn"
)

const (
	// sweptFor is how long after an erasure sweeps look for its ids. A worker that is held up for longer sweeps as it wakes.
	sweptFor = 7 * 24 * time.Hour
	// patientTimeout replaces clickhouse.timeout where one statement may rewrite or copy whole tables.
	patientTimeout = 24 * time.Hour
)

// Swept is what a sweep found and deleted.
type Swept struct {
	IDs     map[string]bool // as they were stored, so perhaps aliases
	Letters int
}

// sweep finds ids by their keyed hashes, and deletes them. It may be repeated, interrupted, or run by many at once.
type sweep struct {
	Swept
	store    *Store
	registry *Registry
	fields   map[uint64]config.Metric // by revision
	keys     *erasure.Keys
	erasures []*erasure.Erasure
	set      *erasure.Set
	bounds   map[*erasure.Erasure]erasure.Bounds
	days     []uint16 // of the state to look at; nil is all
	ids      []string // if they are known, which saves reading what cannot hold them

	allLetters bool // and not only those of the last days
}

// Erase takes the ids of an erasure that was just recorded out of every table, and brings the rollups up to date.
func (s *Store) Erase(ctx context.Context, keys *erasure.Keys, e *erasure.Erasure, ids []string, today uint16) (Swept, error) {
	patient, err := s.patiently()
	if err != nil {
		return Swept{}, err
	}
	defer patient.Close()
	w := &sweep{store: patient, keys: keys, erasures: []*erasure.Erasure{e}, ids: ids, allLetters: true,
		bounds: map[*erasure.Erasure]erasure.Bounds{e: erasure.Unbounded}}
	err = w.runAndRollUp(ctx, today)
	return w.Swept, err
}

func (w *sweep) runAndRollUp(ctx context.Context, today uint16) error {
	if err := w.run(ctx); err != nil {
		return err
	}
	return w.store.rollUpAsBefore(ctx, today, func(outline) bool { return true })
}

// RecentErasures returns those that a rollup sweeps.
func (s *Store) RecentErasures(ctx context.Context) ([]*erasure.Erasure, error) {
	return s.Erasures(ctx, func(e *erasure.Erasure) bool { return time.Since(e.At) < sweptFor })
}

// ChangedDays lists the days whose state may have changed since their last rollup.
func (s *Store) ChangedDays(ctx context.Context) ([]uint16, error) {
	r := &rollup{store: s}
	if err := r.readRegistry(ctx); err != nil {
		return nil, err
	}
	last, err := r.lastMarks(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := s.listParts(ctx, 0, math.MaxUint16)
	days := map[uint16]bool{}
	for at, m := range listed {
		if old := last[at]; old == nil || old.parts != m.parts {
			days[at.day] = true
		}
	}
	return slices.Sorted(maps.Keys(days)), err
}

// Sweep deletes what a writer that had not heard of some erasures has stored since. Of the state, it looks at some days only.
// It leaves what an erased user has done afterwards, as far as that can be told apart.
func (s *Store) Sweep(ctx context.Context, keys *erasure.Keys, erasures []*erasure.Erasure, days []uint16) (Swept, error) {
	bounds, err := s.boundsOf(ctx, erasures)
	if err != nil {
		return Swept{}, err
	}
	var last uint16
	for _, b := range bounds {
		last = max(last, b.LastDay)
	}
	w := &sweep{keys: keys, erasures: erasures, days: append([]uint16{}, days...), bounds: bounds}
	w.days = slices.DeleteFunc(w.days, func(day uint16) bool { return day > last })
	if w.store, err = s.patiently(); err != nil {
		return Swept{}, err
	}
	defer w.store.Close()
	err = w.run(ctx)
	return w.Swept, err
}

// boundsOf tells, for each erasure, the rows that may be from before it.
func (s *Store) boundsOf(ctx context.Context, erasures []*erasure.Erasure) (map[*erasure.Erasure]erasure.Bounds, error) {
	lastDays := make([]uint16, len(erasures))
	err := s.Milestones(ctx, func(m Milestone) {
		for i, e := range erasures {
			if m.Day > lastDays[i] && m.Position < e.End(m.Source, m.Partition) {
				lastDays[i] = m.Day
			}
		}
	})
	bounds := map[*erasure.Erasure]erasure.Bounds{}
	for i, e := range erasures {
		bounds[e] = e.Bounds(lastDays[i])
	}
	return bounds, err
}

// patiently opens the store again, with patientTimeout.
func (s *Store) patiently() (_ *Store, err error) {
	patient, options := *s, s.conn.Options
	patient.timeout, options.ReadTimeout = patientTimeout, patientTimeout
	options.Settings = maps.Clone(options.Settings)
	options.Settings["max_query_size"] = 64 << 20 // a deletion lists its hashes
	patient.conn, err = chconn.Open(options)
	return &patient, err
}

func (w *sweep) run(ctx context.Context) (err error) {
	w.IDs, w.set = map[string]bool{}, erasure.NewSet(w.keys, w.erasures)
	if w.registry, err = w.store.Registry(ctx); err != nil {
		return err
	}
	w.fields = fieldsOf(w.registry)
	if err := w.deleteState(ctx); err != nil {
		return err
	}
	// Only now are these searched, as a rollup may have copied from the state meanwhile.
	found, err := w.find(ctx, append(undatedTables(), "rollups", "rollup_cells", "rankings", "labels"))
	if err != nil {
		return err
	}
	if err := w.delete(ctx, found); err != nil {
		return err
	}
	return w.deleteLetters(ctx)
}

// deleteState makes days lighter, so it raises the generation. It does that too for a sweep that was cut short.
func (w *sweep) deleteState(ctx context.Context) error {
	found, err := w.find(ctx, dailyTables())
	if err != nil || len(found) == 0 && !w.registry.deleting() {
		return err
	}
	if err := w.store.setDeleting(ctx, true); err != nil {
		return err
	}
	if err := w.delete(ctx, found); err != nil {
		return err
	}
	return w.store.setDeleting(ctx, false)
}
