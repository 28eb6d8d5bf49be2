package query

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func TestAScrapeWaitsLittleAndKeepsTheLastValues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type outcome struct {
			takes  time.Duration
			values int
			err    error
		}
		var next outcome
		readings := 0
		reading := newGaugeReading("a test", slog.New(slog.DiscardHandler), func(ctx context.Context) ([]prometheus.Metric, error) {
			readings++
			o := next
			time.Sleep(o.takes)
			return make([]prometheus.Metric, o.values), errors.Join(o.err, ctx.Err())
		})
		for i, step := range []struct {
			after            time.Duration
			outcome          outcome
			readings, values int
			waits            time.Duration
		}{
			{0, outcome{}, 1, 0, 0},
			{0, outcome{values: 1}, 2, 1, 0}, // nothing is not kept
			{gaugeLife - time.Second, outcome{values: 9}, 2, 1, 0},
			{time.Second, outcome{err: errors.New("down")}, 3, 1, 0},
			{time.Second, outcome{values: 9}, 3, 1, 0},
			{gaugeLife / 5, outcome{takes: 2 * timeout, values: 2}, 4, 1, gaugeWait},
			{timeout, outcome{values: 9}, 4, 1, 0},
			{timeout, outcome{values: 9}, 4, 2, 0},
		} {
			time.Sleep(step.after)
			next = step.outcome
			began := time.Now()
			values := len(scrape(reading))
			synctest.Wait()
			if waited := time.Since(began); readings != step.readings || values != step.values || waited != step.waits {
				t.Errorf("step %d: %d readings and %d values in %v, want %+v", i, readings, values, waited, step)
			}
		}
	})
}
