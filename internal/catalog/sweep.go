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

// sweepChanged is the rollup job's part. It finds what a worker wrote that woke too late, and then died.
func (c *Catalog) sweepChanged(ctx context.Context, registry *sinks.Registry) error {
	if registry.Erasures == 0 {
		return nil
	}
	erasures, err := c.DB.RecentErasures(ctx)
	if err != nil || len(erasures) == 0 {
		return err
	}
	days, err := c.DB.ChangedDays(ctx)
	if err != nil {
		return err
	}
	return c.sweep(ctx, registry, erasures, days)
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
