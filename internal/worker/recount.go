package worker

import (
	"context"
	"maps"
	"sync"

	"github.com/headcount/headcount/sinks"
)

// recountStore is a store that knows only the checkpoints written through it.
type recountStore struct {
	store
	mu  sync.Mutex
	own map[sinks.Stream]sinks.Checkpoint
}

func (r *recountStore) Checkpoints(context.Context) (map[sinks.Stream]sinks.Checkpoint, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.own), nil
}

func (r *recountStore) WriteCheckpoints(ctx context.Context, t sinks.Ticket, checkpoints []sinks.Checkpoint) error {
	if err := r.store.WriteCheckpoints(ctx, t, checkpoints); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range checkpoints {
		r.own[c.Stream] = c
	}
	return nil
}
