package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/table"
)

const (
	rate = 100_000 // events a second
	tick = 100 * time.Millisecond
)

// steady sends at a fixed rate, and reports by the minute how long events take to show.
// An event shows once it is checkpointed, which is after its rows are in the views.
func steady(ctx context.Context) (table.Table, error) {
	const step, perMinute = rate * int(tick) / int(time.Second), int(time.Minute / tick)
	ticks, out := int(*duration/tick), table.Table{Columns: []string{"minute", "median delay s", "worst delay s", "parts"}}
	w := workload{events: ticks * step, users: 1_000_000, keys: 20_000, days: 1}
	s, c, err := stream(ctx, layout{}, nil, func(ctx context.Context, t *topic, s *server) error {
		sentAt := make(chan time.Time, ticks)
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			defer close(sentAt)
			for i, next, start := 0, w.source(), time.Now(); i < ticks; i++ {
				due := start.Add(time.Duration(i) * tick)
				retry.Sleep(ctx, time.Until(due))
				if err := t.send(ctx, next, step); err != nil {
					return err
				}
				sentAt <- due
			}
			return nil
		})
		group.Go(func() error {
			var delays []float64
			for at := range sentAt {
				offsets, err := t.reach(ctx, "headcount", (len(out.Rows)*perMinute+len(delays)+1)*step)
				if err != nil {
					return err
				}
				delays = append(delays, time.Since(at).Seconds())
				if len(delays) < min(perMinute, ticks) {
					continue
				}
				parts, err := s.number(ctx, "SELECT count() "+activeParts)
				if err != nil {
					return err
				}
				slices.Sort(delays)
				median, worst := fmt.Sprintf("%.2f", delays[len(delays)/2]), fmt.Sprintf("%.2f", slices.Max(delays))
				out.Rows = append(out.Rows, []any{len(out.Rows) + 1, median, worst, parts})
				delays = nil
				if _, err := t.admin.DeleteRecords(ctx, offsets); err != nil {
					return err
				}
			}
			return nil
		})
		return group.Wait()
	})
	if err == nil {
		s.close()
		show(c, w.events)
	}
	return out, err
}
