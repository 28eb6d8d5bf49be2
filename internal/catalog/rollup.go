package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

// RollUp rolls up those of some days that have changed, and returns them. It sweeps recent erasures before and after.
// Unless days are named, it also applies retention and dead_letters.days.
func (c *Catalog) RollUp(ctx context.Context, days calendar.Choice) ([]uint16, error) {
	registry, err := c.registry(ctx)
	if err != nil {
		return nil, err
	}
	return c.rollUp(ctx, days, c.storedRule(registry).Today())
}

// RollUpOnSchedule follows rollup.schedule until ctx ends, at the times when it is chosen. It leaves a failure to the next turn.
func (c *Catalog) RollUpOnSchedule(ctx context.Context, chosen func() bool) error {
	schedule, err := calendar.Schedule(c.cfg.Rollup.Schedule)
	if err != nil {
		return err
	}
	for retry.Sleep(ctx, time.Until(schedule.Next(time.Now().In(c.cfg.Location)))) {
		if !chosen() {
			continue
		}
		days, err := c.rollUp(ctx, calendar.Choice{}, c.cfg.Days.Today())
		if err != nil && ctx.Err() == nil {
			c.log.Warn("the rollup failed", "error", err)
		} else if len(days) > 0 {
			c.log.Info("rolled up", "days", len(days))
		}
	}
	return nil
}

func (c *Catalog) rollUp(ctx context.Context, days calendar.Choice, today calendar.Day) ([]uint16, error) {
	span, err := days.Span(today, calendar.Always)
	if err != nil {
		return nil, err
	}
	o := sinks.RollupOptions{From: uint16(span.From), To: uint16(span.To), Today: uint16(today), Top: uint32(c.cfg.Rollup.Top),
		ExpectWorkers: true, Log: c.log.Logger}
	registry, err := c.DB.Registry(ctx)
	if err != nil {
		return nil, err
	}
	// First, as it goes by what has changed since the last rollup. The figures are rolled up even if it fails.
	swept := c.sweepRecent(ctx, registry, c.DB.ChangedDays)
	var rolled []uint16
	if days.Given() {
		rolled, err = c.DB.Rollup(ctx, o)
	} else {
		rolled, err = c.rollUpWithRetention(ctx, registry, o)
	}
	sweptAgain := c.sweepRolled(ctx, rolled)
	return rolled, errors.Join(swept, err, sweptAgain)
}

func (c *Catalog) rollUpWithRetention(ctx context.Context, registry *sinks.Registry, o sinks.RollupOptions) ([]uint16, error) {
	keepFrom := func(days int) uint16 {
		if days == 0 {
			return 0
		}
		return uint16(calendar.Day(o.Today).Plus(-days))
	}
	own := map[string]uint16{}
	for name, days := range c.ownRetention(registry) {
		own[name] = keepFrom(days)
	}
	o.KeepFrom = keepFrom(c.cfg.Retention.Days)
	rolled, err := c.DB.RollupKeeping(ctx, o, own)
	return rolled, errors.Join(err, c.deleteOldLetters(ctx))
}
