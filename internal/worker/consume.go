package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

func (w *Worker) consume(ctx context.Context) error {
	// Heartbeats go on through the last flush.
	defer inBackground(context.WithoutCancel(ctx), w.keepBeating)()
	// Sweeps and purges outlive the sessions that ask for them, as a run of erasures or updates ends one every few seconds.
	defer inBackground(ctx,
		func(ctx context.Context) { w.sweeps.serve(ctx, w.keepSweeping) },
		func(ctx context.Context) { w.purges.serve(ctx, w.tender.KeepPurging) })()
	failed := func(err error) { w.Monitor.failed("group", err) }
	return w.servers.Kafka.Join(ctx, w.enlist, failed, func(assigned context.Context, member ingest.Membership) error {
		w.Monitor.recovered("group")
		defer w.Monitor.resign()
		for assigned.Err() == nil {
			err := w.serve(assigned, member)
			switch {
			case w.held.add(err, w.Monitor): // the next session leaves them out
			case errors.Is(err, errRejoin), errors.Is(err, sinks.ErrLost):
				return nil
			case retry.Refused(err), errors.Is(err, errUnflushed) && ctx.Err() != nil:
				return err
			case errors.Is(err, errUnflushed):
				w.log.Warn("the next owner will count the last records again", "error", err)
			}
		}
		return nil
	})
}

// These end a session, not the worker.
var (
	errReopen    = errors.New("the checkpoints must be read again")
	errRejoin    = retry.Refuse("the worker's metadata is out of date")
	errUnflushed = fmt.Errorf("the last flush had not succeeded after %v, so its records will be read again", flushGrace)
)

// serve runs one session. Every rebalance starts another, with no window, as a rival may have counted the partitions meanwhile.
func (w *Worker) serve(ctx context.Context, member ingest.Membership) error {
	var s *session
	var partitions []ingest.Partition
	err := w.keepTrying(ctx, "open", func() error {
		// A partition with no leader must not hold up the rest. Only its own fetches fail.
		bounds, _ := w.servers.Kafka.Bounds(ctx)
		p, err := w.replan(ctx)
		if err != nil {
			return err
		}
		if p.Scope() != w.metadata.scope {
			return errRejoin
		}
		if partitions, err = w.share(ctx, p, member.Members); err != nil {
			return err
		}
		s, err = w.begin(ctx, p, partitions, bounds)
		return err
	})
	if err != nil {
		return err
	}
	return s.run(ctx, member, partitions)
}

// begin opens a session that counts the metrics which are not held. The bounds must have been read before the plan was made.
func (w *Worker) begin(ctx context.Context, p *plan.Plan, partitions []ingest.Partition,
	bounds map[ingest.Partition]ingest.Bounds) (*session, error) {
	going, refusal := w.held.divide(p.Metrics, w.Monitor)
	if len(going) == 0 && refusal != nil {
		return nil, refusal
	}
	counted := *p
	counted.Metrics = going
	s, err := w.open(ctx, &counted, partitions, bounds)
	if err != nil {
		return nil, err
	}
	s.plan = p // its upkeep is for all, so that no day closes without the held ones
	if w.outdated {
		s.limitTo(bounds)
	}
	w.outdated = false
	return s, nil
}
