package catalog

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/sinks"
)

// Unconfirmed is rows that a worker sent, and after which it did not find the registry unchanged.
type Unconfirmed struct {
	Days []uint16
	// Known has the ids of the erasures that the worker had read before Since, as far as they were recent then.
	Known map[uint64]bool
	Since time.Time
}

// Lacks reports whether the rows may have been counted without an erasure.
func (u Unconfirmed) Lacks(e *erasure.Erasure) bool {
	const clockSlack = 24 * time.Hour
	return !u.Known[e.ID] && e.At.After(u.Since.Add(-clockSlack))
}

// SweepAfter deletes from those rows any ids that were erased meanwhile.
func (c *Catalog) SweepAfter(ctx context.Context, rows []Unconfirmed) error {
	erasures, err := c.DB.Erasures(ctx, func(e *erasure.Erasure) bool {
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
	return c.sweep(ctx, erasures, slices.Compact(days))
}

// sweepRecent is the rollup job's part. It finds what a worker wrote that woke too late, and then died.
// It lists the days to search only if there is a recent erasure.
func (c *Catalog) sweepRecent(ctx context.Context, registry *sinks.Registry, listDays func(context.Context) ([]uint16, error)) error {
	if registry.Erasures == 0 {
		return nil
	}
	erasures, err := c.DB.RecentErasures(ctx)
	if err != nil || len(erasures) == 0 {
		return err
	}
	days, err := listDays(ctx)
	if err != nil {
		return err
	}
	return c.sweep(ctx, erasures, days)
}

// sweepRolled finds the rows that landed between a job's first sweep and its rollups. The next job would not see their days as changed.
func (c *Catalog) sweepRolled(ctx context.Context, rolled []uint16) error {
	if len(rolled) == 0 {
		return nil
	}
	registry, err := c.DB.Registry(ctx) // again, as a first erasure may have come meanwhile
	if err != nil {
		return err
	}
	return c.sweepRecent(ctx, registry, func(context.Context) ([]uint16, error) { return rolled, nil })
}

func (c *Catalog) sweep(ctx context.Context, erasures []*erasure.Erasure, days []uint16) error {
	keys, err := c.DB.Keys(ctx, c.cfg.IDSecret)
	if err != nil || keys == nil {
		return err
	}
	swept, err := c.DB.Sweep(ctx, keys, erasures, days)
	inFigures := slices.Contains(slices.Collect(maps.Values(swept.Occurrences)), true)
	if inFigures || len(swept.Letters) > 0 {
		c.log.Info("erased ids had been stored again, and were swept", "from_figures", inFigures, "dead_letters", len(swept.Letters))
	}
	return err
}
