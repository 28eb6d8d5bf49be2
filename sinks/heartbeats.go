package sinks

import (
	"context"
	"time"

	"github.com/headcount/headcount/internal/base/health"
)

// WriteHeartbeat says that a worker is there. ClickHouse adds the time, so no two hosts' clocks are compared.
func (s *Store) WriteHeartbeat(ctx context.Context, beat health.Heartbeat) error {
	const columns = "worker_id, source_id, metrics, ends, patience_seconds, trouble, stopped"
	return insert(ctx, s, "heartbeats", columns, beat.Sources, func(source health.SourceEnds) []any {
		return []any{beat.Worker, source.ID, beat.Metrics, source.Ends, uint32(beat.Patience / time.Second), beat.Trouble, beat.Stopped}
	})
}
