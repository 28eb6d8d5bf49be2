package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/internal/retry"
)

// unswept is the rows that a worker may have stored before it heard of an erasure.
type unswept struct {
	mu   sync.Mutex
	rows []catalog.Unconfirmed
}

func (s *session) sweepIfUnconfirmed(snap *snapshot) {
	if !snap.unconfirmed {
		return
	}
	rows := catalog.Unconfirmed{Days: snap.days, Known: map[uint64]bool{}, Since: s.opened}
	if s.erased != nil {
		for _, e := range s.erased.All() {
			rows.Known[e.ID] = true
		}
	}
	s.worker.unswept.add(rows)
	s.worker.sweeps.request()
}

func (u *unswept) add(rows catalog.Unconfirmed) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.rows = append(u.rows, rows)
}

// drain passes on all the rows so far, and forgets them if that succeeds.
func (u *unswept) drain(sweep func([]catalog.Unconfirmed) error) error {
	u.mu.Lock()
	rows := slices.Clone(u.rows)
	u.mu.Unlock()
	if len(rows) == 0 {
		return nil
	}
	if err := sweep(rows); err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.rows = slices.Delete(u.rows, 0, len(rows))
	return nil
}

func (w *Worker) sweep(ctx context.Context) error {
	return w.unswept.drain(func(rows []catalog.Unconfirmed) error { return w.Catalog.SweepAfter(ctx, rows) })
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
