package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

// drain ends a run once the checkpoints, whoever wrote them, cover what the topics held at its start.
type drain struct {
	ends map[ingest.Partition]ingest.Bounds
	look signal

	unbegun []ingest.Partition // where a metric had no checkpoint, at the last look
	left    int64              // offsets, over all metrics, at the last look
	movedAt time.Time
}

func (w *Worker) newDrain(ctx context.Context, p *plan.Plan) (*drain, error) {
	ends, err := w.servers.Kafka.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	// A checkpoint past the end of a truncated log must not pass for a finished drain.
	if err := w.planner.Verify(ctx, p); err != nil {
		return nil, err
	}
	for at, b := range ends {
		if b.End > b.Stable {
			w.log.Warn("the drain stops at an open transaction", "partition", at, "offset", b.Stable)
		}
	}
	return &drain{ends: ends, look: newSignal()}, nil
}

func (d *drain) run(ctx context.Context, w *Worker) error {
	if done, err := d.done(ctx, w); retry.Refused(err) {
		return err
	} else if done {
		return d.checkpointEmpty(ctx, w)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	finished := make(chan error, 1)
	go func() { finished <- w.consume(ctx) }()
	for {
		select {
		case err := <-finished:
			if err == nil {
				err = errInterrupted
			}
			return err
		case <-d.look:
		case <-time.After(2 * time.Second): // other members may own the rest
		}
		if done, refusal := d.done(ctx, w); done { // the sessions report any failure
			stop()
			return cmp.Or(<-finished, refusal)
		}
	}
}

// checkpointEmpty is for a drain with nothing to read. Without a first checkpoint, records that come and expire before the next
// run would be no gap. A flush is safe whoever owns a partition, so this spares the wait to join the group.
func (d *drain) checkpointEmpty(ctx context.Context, w *Worker) error {
	if len(d.unbegun) == 0 {
		return nil
	}
	return w.keepTrying(ctx, "begin", func() error {
		p, err := w.replan(ctx)
		if err != nil {
			return err
		}
		if w.ticket, err = w.store.NewTicket(ctx); err != nil {
			return err
		}
		s, err := w.open(ctx, p, d.unbegun, d.ends)
		if err != nil {
			return err
		}
		return s.flush(ctx)
	})
}

func (d *drain) done(ctx context.Context, w *Worker) (bool, error) {
	seen, err := w.store.Registry(ctx)
	if err != nil {
		return false, err
	}
	metrics, err := seen.Counted(w.cfg)
	if err != nil {
		return false, err
	}
	metrics, refusal := w.held.divide(metrics, w.Monitor)
	checkpoints, err := w.store.Checkpoints(ctx)
	if err != nil {
		return false, err
	}
	var left int64
	var awaited string
	unbegun := map[ingest.Partition]bool{}
	for at, end := range d.ends {
		source := seen.Sources[w.cfg.Kafka.SourceName(at.Topic)]
		for _, m := range metrics {
			offset := end.Start
			if c, ok := checkpoints[sinks.Stream{Metric: m.ID, Source: source.ID, Partition: at.Index}]; ok {
				offset, _ = source.Resume(c)
			} else {
				unbegun[at] = true
			}
			if offset < end.Stable {
				left += end.Stable - offset
				awaited = m.Name + " on " + at.String()
			}
		}
	}
	d.unbegun = slices.Collect(maps.Keys(unbegun))
	if left != d.left {
		d.left, d.movedAt = left, time.Now()
	} else if left > 0 && time.Since(d.movedAt) > 2*w.cfg.Flush.Interval+5*time.Second && w.Monitor.Ready() == nil {
		w.log.Sometimes("drain", "the drain waits for another member of the group", "waiting_for", awaited)
	}
	if left > 0 {
		return false, nil
	}
	return true, refusal
}
