package sinks

import (
	"context"
	"time"

	"github.com/headcount/headcount/internal/health"
)

// WriteHeartbeat says that a worker is there. ClickHouse adds the time, so no two hosts' clocks are compared.
func (s *Store) WriteHeartbeat(ctx context.Context, beat health.Heartbeat) error {
	const columns = "worker_id, source_id, metrics, held, ends, patience_seconds, trouble, stopped"
	patience := uint32(beat.Patience / time.Second)
	return insert(ctx, s, "heartbeats", columns, beat.Sources, func(source health.SourceEnds) []any {
		return []any{beat.Worker, source.ID, beat.Metrics, beat.Held, source.Ends, patience, beat.Trouble, beat.Stopped}
	})
}
