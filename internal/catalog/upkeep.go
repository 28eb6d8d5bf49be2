package catalog

import (
	"context"
	"fmt"
	"time"

	"github.com/headcount/headcount/internal/retry"
)

const (
	// slowestAdvance bounds how long a revision that has caught up stays pending.
	slowestAdvance = 15 * time.Second
	purgeRetry     = 15 * time.Second
	tidyEvery      = time.Hour
)

// Tend does what one worker does for all: it makes revisions live, and tidies. It runs until ctx ends.
// A revision that goes live changes the registry, which makes the worker ask for a new plan.
func (c *Catalog) Tend(ctx context.Context, p *Plan) {
	for pause := c.cfg.Flush.Interval; ctx.Err() == nil; pause = min(pause*3/2, slowestAdvance) {
		if p.updating {
			c.report(ctx, c.advance(ctx))
		}
		if time.Since(c.tidied) > tidyEvery {
			c.report(ctx, c.tidy(ctx))
		}
		retry.Sleep(ctx, pause)
	}
}

// TendOnce is Tend for a worker that is about to stop. A deletion that fails changes no figure, so that is only a warning.
func (c *Catalog) TendOnce(ctx context.Context) error {
	if err := c.advance(ctx); err != nil {
		return err
	}
	registry, err := c.DB.Registry(ctx)
	if err != nil {
		return err
	}
	c.warnOfFailures(registry)
	c.report(ctx, c.tidy(ctx))
	return nil
}

// PurgeOnce is a stopping worker's last step, so that nothing else waits for its delay. It too only warns.
func (c *Catalog) PurgeOnce(ctx context.Context) { c.report(ctx, c.purgeIfNeeded(ctx)) }

func (c *Catalog) purgeIfNeeded(ctx context.Context) error {
	registry, err := c.DB.Registry(ctx)
	if err != nil || !registry.NeedsPurge() {
		return err
	}
	return c.purge(ctx)
}

func (c *Catalog) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		c.log.Sometimes("upkeep", "an update or a deletion waits for another try", "error", err)
	}
}

func (c *Catalog) advance(ctx context.Context) error {
	return c.DB.Advance(ctx, uint16(c.cfg.Days.Today()))
}

func (c *Catalog) purge(ctx context.Context) error {
	c.log.Info("the rows that no view shows any more are deleted once clickhouse.delete_delay has passed")
	if err := c.DB.Purge(ctx); err != nil {
		return fmt.Errorf("the old rows are out of view, but their deletion is left to a worker: %w", err)
	}
	return nil
}

// KeepPurging tries until the rows that have gone out of view are deleted, or ctx ends.
func (c *Catalog) KeepPurging(ctx context.Context) {
	for ctx.Err() == nil {
		err := c.purgeIfNeeded(ctx)
		if err == nil {
			return
		}
		c.report(ctx, err)
		retry.Sleep(ctx, purgeRetry)
	}
}

// tidy deletes old dead letters and returns, and the ids that dedupe is done with.
func (c *Catalog) tidy(ctx context.Context) error {
	if err := c.deleteOldLetters(ctx); err != nil {
		return err
	}
	if err := c.deleteSpentIDs(ctx); err != nil {
		return err
	}
	if err := c.DB.DeleteOldReturns(ctx); err != nil {
		return err
	}
	c.tidied = time.Now()
	return nil
}

func (c *Catalog) deleteOldLetters(ctx context.Context) error {
	if days := c.cfg.DeadLetters.Days; days > 0 {
		return c.DB.DeleteOldLetters(ctx, days)
	}
	return nil
}
