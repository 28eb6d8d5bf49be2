package erasure

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/sinks"
)

// Sweeper deletes what a writer has stored that had not heard of an erasure.
type Sweeper struct {
	DB     *sinks.DB
	Secret config.Secret
	Log    *slog.Logger
}

// Unconfirmed is rows that a worker sent, and after which it did not find the registry unchanged.
type Unconfirmed struct {
	Days []uint16
	// Known has the ids of the erasures that the worker had read before Since, as far as they were recent then.
	Known map[uint64]bool
	Since time.Time
}

// NewUnconfirmed takes the erasures that the rows' session knew, which may be nil, and when that began.
func NewUnconfirmed(days []uint16, known *Set, since time.Time) Unconfirmed {
	u := Unconfirmed{Days: days, Known: map[uint64]bool{}, Since: since}
	if known != nil {
		for _, e := range known.all {
			u.Known[e.ID] = true
		}
	}
	return u
}

// Lacks reports whether the rows may have been counted without an erasure.
func (u Unconfirmed) Lacks(e *Erasure) bool {
	const clockSlack = 24 * time.Hour
	return !u.Known[e.ID] && e.At.After(u.Since.Add(-clockSlack))
}

// AfterFlushes deletes from some rows any ids that were erased meanwhile.
func (s Sweeper) AfterFlushes(ctx context.Context, rows []Unconfirmed) error {
	erasures, err := List(ctx, s.DB, func(e *Erasure) bool {
		return slices.ContainsFunc(rows, func(u Unconfirmed) bool { return u.Lacks(e) })
	})
	if err != nil || len(erasures) == 0 {
		return err
	}
	var days []uint16
	for _, u := range rows {
		days = append(days, u.Days...)
	}
	slices.Sort(days)
	return s.sweep(ctx, erasures, slices.Compact(days))
}

// BeforeRollup finds what a worker wrote that woke too late, and then died. It goes by what has changed since the last rollup.
func (s Sweeper) BeforeRollup(ctx context.Context, seen *registry.Registry) error {
	return s.sweepRecent(ctx, seen, func(ctx context.Context) ([]uint16, error) { return rollup.ChangedDays(ctx, s.DB) })
}

// AfterCopy finds the rows of sets and lists that were copied while an erasure was under way.
func (s Sweeper) AfterCopy(ctx context.Context) error {
	seen, err := registry.Read(ctx, s.DB)
	if err != nil {
		return err
	}
	return s.sweepRecent(ctx, seen, func(context.Context) ([]uint16, error) { return nil, nil })
}

// sweepRecent lists the days to search only if there is a recent erasure.
func (s Sweeper) sweepRecent(ctx context.Context, seen *registry.Registry, listDays func(context.Context) ([]uint16, error)) error {
	if !Exist(seen) {
		return nil
	}
	erasures, err := listRecent(ctx, s.DB)
	if err != nil || len(erasures) == 0 {
		return err
	}
	days, err := listDays(ctx)
	if err != nil {
		return err
	}
	return s.sweep(ctx, erasures, days)
}

// AfterRollup finds the rows that landed between a job's first sweep and its rollups. The next job would not see their days as changed.
func (s Sweeper) AfterRollup(ctx context.Context, rolled []uint16) error {
	if len(rolled) == 0 {
		return nil
	}
	seen, err := registry.Read(ctx, s.DB) // again, as a first erasure may have come meanwhile
	if err != nil {
		return err
	}
	return s.sweepRecent(ctx, seen, func(context.Context) ([]uint16, error) { return rolled, nil })
}

func (s Sweeper) sweep(ctx context.Context, erasures []*Erasure, days []uint16) error {
	keys, err := LoadKeys(ctx, s.DB, s.Secret)
	if err != nil || keys == nil {
		return err
	}
	swept, err := sweepDays(ctx, s.DB, keys, erasures, days)
	inFigures := slices.Contains(slices.Collect(maps.Values(swept.Occurrences)), true)
	if inFigures || len(swept.Letters) > 0 {
		s.Log.Info("erased ids had been stored again, and were swept", "from_figures", inFigures, "dead_letters", len(swept.Letters))
	}
	return err
}

// Unswept is the rows that a worker may have stored before it heard of an erasure.
type Unswept struct {
	mu   sync.Mutex
	rows []Unconfirmed
}

// Add notes a flush's rows.
func (u *Unswept) Add(rows Unconfirmed) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.rows = append(u.rows, rows)
}

// Drain passes on all the rows so far, and forgets them if that succeeds.
func (u *Unswept) Drain(sweep func([]Unconfirmed) error) error {
	u.mu.Lock()
	rows := slices.Clone(u.rows)
	u.mu.Unlock()
	if len(rows) == 0 {
		return nil
	}
	if err := sweep(rows); err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.rows = slices.Delete(u.rows, 0, len(rows))
	return nil
}
