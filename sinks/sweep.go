package sinks

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// patientTimeout replaces clickhouse.timeout where one statement may rewrite or copy whole tables.
const patientTimeout = 24 * time.Hour

// Swept is what a sweep found.
type Swept struct {
	// Occurrences says of each whether the erasures take it.
	Occurrences map[Occurrence]bool
	// Letters has the ids of each dead letter that they take.
	Letters [][]erasure.Mention
}

// Occurrence is an id in one field of a metric, on a site. The id is as it was stored, so perhaps an alias.
type Occurrence struct {
	ID, Site string
	Field    *StoredField
}

// StoredField is a field of one revision. It has no metric and no paths if no view shows that revision any more.
type StoredField struct {
	erasure.Field
	Metric string
}

// sweep finds ids by their keyed hashes, and deletes them. It may be repeated, interrupted, or run by many at once.
type sweep struct {
	Swept
	store  *Store
	keys   *erasure.Keys
	set    *erasure.Set
	bounds map[*erasure.Erasure]erasure.Bounds
	days   []uint16 // of the state to look at; nil is all, and all dead letters too
	ids    []string // if they are known, which saves reading what cannot hold them

	registry     *Registry
	fields       map[uint64][]*StoredField // by revision and role
	key          *sweepKey                 // nil until the first deletion
	deletedState bool
}

func newSweep(s *Store, keys *erasure.Keys, erasures []*erasure.Erasure) *sweep {
	w := &sweep{store: s, keys: keys, set: erasure.NewSet(keys, erasures), bounds: map[*erasure.Erasure]erasure.Bounds{},
		Swept: Swept{Occurrences: map[Occurrence]bool{}}, fields: map[uint64][]*StoredField{}}
	for _, e := range erasures {
		w.bounds[e] = e.Unbounded()
	}
	return w
}

// derivedTables are searched after the state, as a rollup may copy from that meanwhile.
func derivedTables() []string { return []string{"rollups", "rollup_cells", "rankings"} }

// stateToSearch starts with the labels, whose sites only their cells tell.
func stateToSearch() []string {
	return slices.Concat([]string{"labels"}, dailyTables(), undatedTables())
}

// Survey finds what Erase would, and writes nothing.
func (s *Store) Survey(ctx context.Context, keys *erasure.Keys, erasures []*erasure.Erasure, ids []string) (Swept, error) {
	patient, err := s.patiently()
	if err != nil {
		return Swept{}, err
	}
	defer patient.Close()
	w := newSweep(patient, keys, erasures)
	w.ids = ids
	for _, table := range slices.Concat(stateToSearch(), derivedTables()) {
		if _, err := w.find(ctx, table); err != nil {
			return Swept{}, err
		}
	}
	_, err = w.findLetters(ctx)
	return w.Swept, err
}

// Erase takes the ids of some erasures that were just recorded out of every table, and brings the rollups up to date.
func (s *Store) Erase(ctx context.Context, keys *erasure.Keys, erasures []*erasure.Erasure, ids []string, today uint16) (Swept, error) {
	patient, err := s.patiently()
	if err != nil {
		return Swept{}, err
	}
	defer patient.Close()
	w := newSweep(patient, keys, erasures)
	w.ids = ids
	if err := w.run(ctx); err != nil {
		return Swept{}, err
	}
	// A worker that has stored one of the users again meanwhile remembers that, and would not store them a second time.
	if w.deletedState {
		if err := patient.announceErasures(ctx); err != nil {
			return Swept{}, err
		}
	}
	return w.Swept, patient.rollUpErased(ctx, today)
}

func (s *Store) rollUpErased(ctx context.Context, today uint16) error {
	return s.rollUpAsBefore(ctx, today, func(outline) bool { return true })
}

// RecentErasures returns those that a rollup sweeps. The writers of one with no scope noted no returns, so a sweep would take those too.
func (s *Store) RecentErasures(ctx context.Context) ([]*erasure.Erasure, error) {
	return s.Erasures(ctx, func(e *erasure.Erasure) bool { return e.Scope != nil && e.Age() < erasure.SweptFor })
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
// It leaves what an erased user has done afterwards.
func (s *Store) Sweep(ctx context.Context, keys *erasure.Keys, erasures []*erasure.Erasure, days []uint16) (Swept, error) {
	patient, err := s.patiently()
	if err != nil {
		return Swept{}, err
	}
	defer patient.Close()
	w := newSweep(patient, keys, erasures)
	if w.bounds, err = s.boundsOf(ctx, erasures); err != nil {
		return Swept{}, err
	}
	var last uint16
	for _, b := range w.bounds {
		last = max(last, b.LastDay)
	}
	w.days = slices.DeleteFunc(append([]uint16{}, days...), func(day uint16) bool { return day > last })
	err = w.run(ctx)
	return w.Swept, err
}

// boundsOf tells, for each erasure, the rows that may be from before it. They have no returns yet.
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

func (w *sweep) run(ctx context.Context) error {
	if err := w.readRegistry(ctx); err != nil {
		return err
	}
	cutShort := w.registry.deleting()
	if err := w.clear(ctx, stateToSearch()); err != nil {
		return err
	}
	if w.deletedState || cutShort {
		if err := w.store.setDeleting(ctx, false); err != nil {
			return err
		}
	}
	if err := w.clear(ctx, derivedTables()); err != nil {
		return err
	}
	if err := w.deleteKey(ctx); err != nil {
		return err
	}
	return w.deleteLetters(ctx)
}

// clear takes one table after another, as deleting members adds tokens, whose keys may be erased too.
func (w *sweep) clear(ctx context.Context, tables []string) error {
	for _, table := range tables {
		found, err := w.find(ctx, table)
		if err != nil {
			return err
		}
		// It makes days lighter, so it needs a generation of its own.
		if len(found) > 0 && !w.deletedState && slices.Contains(dailyTables(), table) {
			if err := w.store.setDeleting(ctx, true); err != nil {
				return err
			}
			w.deletedState = true
		}
		for _, f := range found {
			if err := w.delete(ctx, f); err != nil {
				return err
			}
		}
	}
	return nil
}
