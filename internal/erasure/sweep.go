package erasure

import (
	"context"
	"slices"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/sinks"
)

// Swept is what a sweep found.
type Swept struct {
	// Occurrences says of each whether the erasures take it.
	Occurrences map[Occurrence]bool
	// Letters has the ids of each dead letter that they take.
	Letters [][]Mention
}

// Occurrence is an id in one field of a metric, on a site. The id is as it was stored, so perhaps an alias.
type Occurrence struct {
	ID, Site string
	Field    *StoredField
}

// StoredField is a field of one revision. It has no metric and no paths if no view shows that revision any more.
type StoredField struct {
	metric.Named
	Metric string
}

// sweep finds ids by their keyed hashes, and deletes them. It may be repeated, interrupted, or run by many at once.
type sweep struct {
	Swept
	db     *sinks.DB
	keys   *Keys
	set    *Set
	bounds map[*Erasure]Bounds
	days   []uint16 // of the state to look at; nil is all, and all dead letters too
	ids    []string // if they are known, which saves reading what cannot hold them

	seen    *registry.Registry
	fields  map[uint64][]*StoredField // by revision and role
	key     *sweepKey                 // nil until the first deletion
	deleted rollup.Deletion
}

// runSweep has connections of its own, as one statement may rewrite a whole table.
func runSweep(db *sinks.DB, keys *Keys, erasures []*Erasure, steps func(*sweep) error) (Swept, error) {
	patient, err := db.Patient()
	if err != nil {
		return Swept{}, err
	}
	defer patient.Close()
	w := &sweep{db: patient, keys: keys, set: NewSet(keys, erasures), bounds: map[*Erasure]Bounds{},
		Swept: Swept{Occurrences: map[Occurrence]bool{}}, fields: map[uint64][]*StoredField{}}
	for _, e := range erasures {
		w.bounds[e] = e.Unbounded()
	}
	err = steps(w)
	return w.Swept, err
}

// survey finds what eraseStored would, and writes nothing.
func survey(ctx context.Context, db *sinks.DB, keys *Keys, erasures []*Erasure, ids []string) (Swept, error) {
	return runSweep(db, keys, erasures, func(w *sweep) error {
		w.ids = ids
		if err := w.readRegistry(ctx); err != nil {
			return err
		}
		for _, table := range slices.Concat(stateTables, derivedTables) {
			if _, err := w.find(ctx, table); err != nil {
				return err
			}
		}
		_, err := w.findLetters(ctx)
		return err
	})
}

// eraseStored takes the ids of some erasures that were just recorded out of every table, and brings the rollups up to date.
func eraseStored(ctx context.Context, db *sinks.DB, keys *Keys, erasures []*Erasure, ids []string, today uint16) (Swept, error) {
	return runSweep(db, keys, erasures, func(w *sweep) error {
		w.ids = ids
		if err := w.run(ctx); err != nil {
			return err
		}
		// A worker that has stored one of the users again meanwhile remembers that, and would not store them a second time.
		if w.deleted.Begun() {
			if err := announceErasures(ctx, db); err != nil {
				return err
			}
		}
		return rollUpErased(ctx, w.db, today)
	})
}

func rollUpErased(ctx context.Context, db *sinks.DB, today uint16) error {
	return rollup.Refresh(ctx, db, today, func(registry.Claim) bool { return true })
}

// listRecent returns those that a rollup sweeps. The writers of one with no scope noted no returns, so a sweep would take those too.
func listRecent(ctx context.Context, db *sinks.DB) ([]*Erasure, error) {
	return List(ctx, db, func(e *Erasure) bool { return e.Scope != nil && e.Age() < SweptFor })
}

// sweepDays deletes what a writer that had not heard of some erasures has stored since. Of the state, it looks at some days only.
// It leaves what an erased user has done afterwards.
func sweepDays(ctx context.Context, db *sinks.DB, keys *Keys, erasures []*Erasure, days []uint16) (Swept, error) {
	return runSweep(db, keys, erasures, func(w *sweep) (err error) {
		if w.bounds, err = boundsOf(ctx, db, erasures); err != nil {
			return err
		}
		var last uint16
		for _, b := range w.bounds {
			last = max(last, b.LastDay)
		}
		w.days = slices.DeleteFunc(append([]uint16{}, days...), func(day uint16) bool { return day > last })
		return w.run(ctx)
	})
}

// boundsOf tells, for each erasure, the rows that may be from before it. They have no returns yet.
func boundsOf(ctx context.Context, db *sinks.DB, erasures []*Erasure) (map[*Erasure]Bounds, error) {
	lastDays := make([]uint16, len(erasures))
	err := db.Milestones(ctx, func(m sinks.Milestone) {
		for i, e := range erasures {
			if m.Day > lastDays[i] && m.Position < e.End(m.Source, m.Partition) {
				lastDays[i] = m.Day
			}
		}
	})
	bounds := map[*Erasure]Bounds{}
	for i, e := range erasures {
		bounds[e] = e.Bounds(lastDays[i])
	}
	return bounds, err
}

func (w *sweep) run(ctx context.Context) error {
	if err := w.readRegistry(ctx); err != nil {
		return err
	}
	if err := w.clear(ctx, stateTables); err != nil {
		return err
	}
	if w.deleted.MustEnd(w.seen) {
		if err := w.deleted.End(ctx, w.db); err != nil {
			return err
		}
	}
	if err := w.clear(ctx, derivedTables); err != nil {
		return err
	}
	if err := w.deleteKey(ctx); err != nil {
		return err
	}
	return w.deleteLetters(ctx)
}

// clear takes one table after another, as deleting members adds tokens, whose keys may be erased too.
func (w *sweep) clear(ctx context.Context, tables []*kind.Table) error {
	for _, table := range tables {
		found, err := w.find(ctx, table)
		if err != nil {
			return err
		}
		for _, f := range found {
			if table.Daily() { // it makes those days lighter
				if err := w.deleted.Extend(ctx, w.db, f.allRevisions(), f.allDays()); err != nil {
					return err
				}
			}
			if err := w.delete(ctx, f); err != nil {
				return err
			}
		}
	}
	return nil
}
