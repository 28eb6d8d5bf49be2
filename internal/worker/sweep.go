package worker

import (
	"context"
	"time"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/retry"
)

func (s *session) sweepIfUnconfirmed(snap *snapshot) {
	if !snap.unconfirmed {
		return
	}
	s.worker.unswept.Add(erasure.NewUnconfirmed(snap.days, s.erased, s.opened))
	s.worker.sweeps.send()
}

func (w *Worker) sweep(ctx context.Context) error {
	return w.unswept.Drain(func(rows []erasure.Unconfirmed) error { return w.store.Sweep(ctx, rows) })
}

func (w *Worker) keepSweeping(ctx context.Context) {
	failed := func(err error) { w.log.Sometimes("sweep", "cannot sweep erased ids yet", "error", err) }
	if err := retry.Do(ctx, failed, func() error { return w.sweep(ctx) }); retry.Refused(err) {
		failed(err)
	}
}

// sweepBeforeStopping leaves what takes longer than a few seconds to the rollup job.
func (w *Worker) sweepBeforeStopping(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := w.sweep(ctx); err != nil {
		w.log.Warn("the last flush may have stored erased ids, which the next rollup will sweep", "error", err)
	}
}
