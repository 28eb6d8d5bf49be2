package upkeep

import (
	"context"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/update"
)

const (
	// slowestAdvance bounds how long a revision that has caught up stays pending.
	slowestAdvance = 15 * time.Second
	purgeRetry     = 15 * time.Second
	tidyEvery      = time.Hour
)

// Tender is what one worker does for all its peers.
type Tender struct {
	plan.Planner

	tidied time.Time
}

// Tend makes revisions live, and tidies. It runs until ctx ends.
// A revision that goes live changes the registry, which makes the worker ask for a new plan.
func (t *Tender) Tend(ctx context.Context, seen *registry.Registry) {
	updating := false
	for _, h := range seen.Histories {
		updating = updating || slices.ContainsFunc(h.Revisions, h.Pending)
	}
	for pause := t.Config.Flush.Interval; ctx.Err() == nil; pause = min(pause*3/2, slowestAdvance) {
		if updating {
			t.report(ctx, update.Updater(t.Planner).GoLive(ctx))
		}
		if time.Since(t.tidied) > tidyEvery {
			t.report(ctx, t.tidy(ctx))
		}
		retry.Sleep(ctx, pause)
	}
}

// TendOnce is Tend for a worker that is about to stop. A deletion that fails changes no figure, so that is only a warning.
func (t *Tender) TendOnce(ctx context.Context) error {
	if err := update.Updater(t.Planner).GoLive(ctx); err != nil {
		return err
	}
	seen, err := registry.Read(ctx, t.DB)
	if err != nil {
		return err
	}
	plan.WarnOfFailures(t.Log, seen)
	t.report(ctx, t.tidy(ctx))
	return nil
}

// PurgeOnce is a stopping worker's last step, so that nothing else waits for its delay. It too only warns.
func (t *Tender) PurgeOnce(ctx context.Context) { t.report(ctx, t.purgeIfNeeded(ctx)) }

func (t *Tender) purgeIfNeeded(ctx context.Context) error {
	seen, err := registry.Read(ctx, t.DB)
	if err != nil || !update.NeedsPurge(seen) {
		return err
	}
	return update.Purge(ctx, t.DB, t.Log.Logger)
}

func (t *Tender) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		t.Log.Sometimes("upkeep", "an update or a deletion waits for another try", "error", err)
	}
}

// KeepPurging tries until the rows that have gone out of view are deleted, or ctx ends.
func (t *Tender) KeepPurging(ctx context.Context) {
	for ctx.Err() == nil {
		err := t.purgeIfNeeded(ctx)
		if err == nil {
			return
		}
		t.report(ctx, err)
		retry.Sleep(ctx, purgeRetry)
	}
}

// tidy deletes old dead letters and returns, and the ids that dedupe is done with.
func (t *Tender) tidy(ctx context.Context) error {
	if err := letters.DeleteOld(ctx, t.DB, t.Config.DeadLetters.Days); err != nil {
		return err
	}
	if err := dedupe.DeleteSpent(ctx, t.DB, t.Kafka, t.Config.Kafka); err != nil {
		return err
	}
	if err := erasure.DeleteOldReturns(ctx, t.DB); err != nil {
		return err
	}
	t.tidied = time.Now()
	return nil
}
