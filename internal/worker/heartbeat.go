package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/health"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/retry"
)

const (
	// changePause is how soon a change of what the worker counts, or of its trouble, is told.
	changePause = 250 * time.Millisecond
	// endsWait keeps a Kafka that hangs from making the worker seem gone.
	endsWait = 3 * time.Second
	// farewellWait keeps a server that hangs from holding up a stop.
	farewellWait = 2 * time.Second
)

// heart tells readers, who may have no access to Kafka, that the worker is there. Counting never waits for it.
type heart struct {
	worker    *Worker
	id        uint64
	readyAt   time.Time // when the worker was last seen to count
	last      health.Heartbeat
	lastTried time.Time
}

// keepBeating ends by saying that the worker has stopped, so that no reader has to wait to find out.
func (w *Worker) keepBeating(ctx context.Context) {
	h := &heart{worker: w, id: rand.Uint64(), readyAt: time.Now()}
	for retry.Sleep(ctx, changePause) {
		if p := w.latest.Load(); p != nil {
			h.beatIfDue(ctx, p)
		}
	}
	if p := w.latest.Load(); p != nil {
		h.sayFarewell(context.WithoutCancel(ctx), p)
	}
}

// sayFarewell has the ends too, as it may be the only heartbeat of a worker that fails at each start.
func (h *heart) sayFarewell(ctx context.Context, p *plan.Plan) {
	ctx, cancel := context.WithTimeout(ctx, farewellWait)
	defer cancel()
	beat := h.describe(p)
	beat.Stopped = true
	h.addEnds(ctx, farewellWait/2, p, beat.Sources)
	_ = h.worker.store.WriteHeartbeat(ctx, beat) // the one before it runs out soon enough
}

func (h *heart) beatIfDue(ctx context.Context, p *plan.Plan) {
	beat := h.describe(p)
	changed := !slices.Equal(beat.Metrics, h.last.Metrics) || !slices.Equal(beat.Held, h.last.Held) ||
		(beat.Trouble == "") != (h.last.Trouble == "")
	if !changed && time.Since(h.lastTried) < health.BeatEvery {
		return
	}
	h.last, h.lastTried = beat, time.Now()
	h.addEnds(ctx, endsWait, p, beat.Sources)
	h.write(ctx, beat)
}

// describe makes a heartbeat with no ends. A rebalance, or a call that is tried again, is no trouble unless it lasts.
func (h *heart) describe(p *plan.Plan) health.Heartbeat {
	beat := health.Heartbeat{Worker: h.id, Patience: health.Patience(h.worker.cfg.Flush.Interval)}
	for _, m := range p.Metrics {
		beat.Metrics = append(beat.Metrics, m.Name)
	}
	beat.Metrics = slices.Compact(beat.Metrics)
	beat.Held = h.worker.held.names(p.Metrics)
	for _, topic := range p.Topics {
		beat.Sources = append(beat.Sources, health.SourceEnds{ID: p.Sources[topic.Name].ID})
	}
	if trouble := h.worker.Monitor.describeTrouble(); trouble == "" {
		h.readyAt = time.Now()
	} else if time.Since(h.readyAt) > health.BeatEvery {
		beat.Trouble = trouble
	}
	return beat
}

// describeTrouble is empty while the worker counts all the metrics that are not held.
// It names only the step, whose error may quote a record, which an erasure would not find among the heartbeats.
func (m *Monitor) describeTrouble() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, step := range slices.Sorted(maps.Keys(m.troubles)) {
		if !strings.HasPrefix(step, holdPrefix) {
			return fmt.Sprintf("keeps failing at the step %q", step)
		}
	}
	if !m.serving {
		return "waits for its partitions"
	}
	return ""
}

// addEnds covers the peers' partitions too, as a peer that is stuck may tell nothing.
func (h *heart) addEnds(ctx context.Context, wait time.Duration, p *plan.Plan, sources []health.SourceEnds) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	bounds, _ := h.worker.servers.Kafka.Bounds(ctx) // the fetches report a partition that does not answer
	if len(bounds) == 0 {
		return
	}
	for i, topic := range p.Topics {
		for index := range int32(topic.Partitions) {
			end := int64(health.UnknownEnd)
			if b, answered := bounds[ingest.Partition{Topic: topic.Name, Index: index}]; answered {
				end = p.Sources[topic.Name].Position(index, b.Stable)
			}
			sources[i].Ends = append(sources[i].Ends, end)
		}
	}
}

// write also notices a ClickHouse that hangs, which a flush does only after clickhouse.timeout.
func (h *heart) write(ctx context.Context, beat health.Heartbeat) {
	const step = "heartbeat"
	limited, cancel := context.WithTimeout(ctx, health.Hanging)
	defer cancel()
	err := h.worker.store.WriteHeartbeat(limited, beat)
	var network net.Error
	switch {
	case ctx.Err() != nil:
	case err == nil:
		h.worker.Monitor.recovered(step)
	case limited.Err() != nil, errors.As(err, &network) && network.Timeout():
		h.worker.Monitor.failed(step, fmt.Errorf("ClickHouse does not answer: %w", err))
	default:
		h.worker.log.Sometimes(step, "cannot write a heartbeat, so readers may be told that no worker is counting", "error", err)
	}
}
