package catalog

import (
	"context"
	"time"

	"github.com/headcount/headcount/internal/base/erasure"
	"github.com/headcount/headcount/sinks"
)

// Unconfirmed is rows that a worker sent, and after which it did not find the registry unchanged.
type Unconfirmed struct {
	Plan *Plan
	Days []uint16
}

// SweepAfter deletes from those rows any ids that were erased since their plan was made.
func (c *Catalog) SweepAfter(ctx context.Context, rows Unconfirmed) error {
	registry, err := c.DB.Registry(ctx)
	if err != nil || registry.Erasures == rows.Plan.Erasures {
		return err
	}
	const clockSlack = 24 * time.Hour
	erasures, err := c.DB.Erasures(ctx, func(e *erasure.Erasure) bool { return e.At.After(rows.Plan.made.Add(-clockSlack)) })
	if err != nil || len(erasures) == 0 {
		return err
	}
	return c.sweep(ctx, registry, erasures, rows.Days)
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
	return c.sweep(ctx, registry, erasures, days)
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

func (c *Catalog) sweep(ctx context.Context, registry *sinks.Registry, erasures []*erasure.Erasure, days []uint16) error {
	keys, err := registry.Keys(c.cfg.IDSecret)
	if err != nil || keys == nil {
		return err
	}
	swept, err := c.DB.Sweep(ctx, keys, erasures, days)
	if len(swept.IDs)+swept.Letters > 0 {
		c.log.Info("erased ids had been stored again, and were swept", "ids", len(swept.IDs), "dead_letters", swept.Letters)
	}
	return err
}
