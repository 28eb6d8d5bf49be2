// Package upkeep runs the work that one process does for all: the rollup job, the making live of updates, and the deleting of
// what is old. It only says in which order, and how often. Each step belongs to its feature's package.
package upkeep

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retention"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/sinks"
)

// RollupJob is `headcount rollup`, and what a worker runs on its schedule.
type RollupJob struct {
	Config *config.Config
	DB     *sinks.DB
	Log    *slog.Logger
}

// Run rolls up those of some days that have changed, and returns them. It sweeps recent erasures before and after.
// Unless days are named, it also applies retention and dead_letters.days.
func (j RollupJob) Run(ctx context.Context, days calendar.Choice) ([]uint16, error) {
	seen, err := registry.Open(ctx, j.DB)
	if err != nil {
		return nil, err
	}
	today := j.storedRule(seen).Today()
	span, err := days.Span(today, calendar.Always)
	if err != nil {
		return nil, err
	}
	sweeper := erasure.Sweeper{DB: j.DB, Secret: j.Config.IDSecret, Log: j.Log}
	swept := sweeper.BeforeRollup(ctx, seen) // the figures are rolled up even if it fails
	job, err := rollup.Begin(ctx, j.DB, j.Log, uint16(today))
	if err != nil {
		return nil, errors.Join(swept, err)
	}
	job.Top = uint32(j.Config.Rollup.Top)
	var tidied error
	if !days.Given() {
		tidied = letters.DeleteOld(ctx, j.DB, j.Config.DeadLetters.Days)
		err = retention.Run(ctx, job, j.Config)
	}
	if err == nil {
		err = job.RollUpOpen(ctx, span)
	}
	return job.Rewritten, errors.Join(swept, err, tidied, sweeper.AfterRollup(ctx, job.Rewritten))
}

// storedRule is the rule for days that the stored metrics were counted in, as a command may not have the worker's settings.
func (j RollupJob) storedRule(seen *registry.Registry) calendar.Rule {
	rule := j.Config.Days
	for _, name := range slices.Sorted(maps.Keys(seen.Histories)) {
		switch current := seen.Histories[name].Current(); {
		case current.IsGarbled():
			j.Log.Warn("a metric's stored definition cannot be read, so it gets no rollups", "metric", name, "error", current.Unreadable)
		case current.Definition.Timezone != "":
			rule = current.Definition.Rule()
		}
	}
	return rule
}

// FollowSchedule runs the job by rollup.schedule until ctx ends, at the times when it is chosen. It leaves a failure to the next turn.
func (j RollupJob) FollowSchedule(ctx context.Context, chosen func() bool) error {
	schedule, err := calendar.Schedule(j.Config.Rollup.Schedule)
	if err != nil {
		return err
	}
	for retry.Sleep(ctx, time.Until(schedule.Next(time.Now().In(j.Config.Location)))) {
		if !chosen() {
			continue
		}
		days, err := j.Run(ctx, calendar.Choice{})
		if err != nil && ctx.Err() == nil {
			j.Log.Warn("the rollup failed", "error", err)
		} else if len(days) > 0 {
			j.Log.Info("rolled up", "days", len(days))
		}
	}
	return nil
}
