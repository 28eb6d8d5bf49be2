package backup

import (
	"context"
	"maps"
	"slices"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

func logStarts(ctx context.Context, cfg config.Kafka) (map[string]map[int32]int64, error) {
	kafka, err := ingest.NewClient(cfg)
	if err != nil {
		return nil, err
	}
	defer kafka.Close()
	bounds, err := kafka.Bounds(ctx)
	starts := map[string]map[int32]int64{}
	for at, b := range bounds {
		name := cfg.SourceName(at.Topic)
		if starts[name] == nil {
			starts[name] = map[int32]int64{}
		}
		starts[name][at.Index] = b.Start
	}
	return starts, err
}

// rewind has all that Kafka holds read again and rolled up again, as a plain backup may vouch for rows that it lacks.
// A checkpoint that Kafka no longer reaches stays, so that a worker reports the gap.
func (r *recovery) rewind(ctx context.Context, checkpoints map[sinks.Stream]sinks.Checkpoint) error {
	seen, err := registry.Read(ctx, r.db)
	if err != nil {
		return err
	}
	expired := map[sinks.Stream]sinks.Checkpoint{}
	for name, source := range seen.Sources {
		for _, c := range checkpoints {
			offset, _ := source.Resume(c)
			if c.Source == source.ID && offset < r.logStarts[name][c.Partition] {
				expired[c.Stream] = c
			}
		}
	}
	unsealedFrom := map[uint64]uint16{}
	for id, claim := range seen.Claims {
		unsealedFrom[id] = uint16(claim.Of.Sealed)
	}
	if err := r.db.ExecEverywhere(ctx, sql.Of("forget checkpoints and marks", unsealedFrom)); err != nil {
		return err
	}
	ticket, err := r.db.NewTicket(ctx)
	if err != nil {
		return err
	}
	return r.db.WriteCheckpoints(ctx, ticket, slices.Collect(maps.Values(expired)))
}
