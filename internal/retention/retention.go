// Package retention decides when old days are closed, sealed and deleted, with no access to Kafka.
//
// A rollup first stores a request. Each worker that sees it reports where the logs end at that moment,
// which is after the rollup began. Once the checkpoints have passed those ends, a rollup closes the days:
// from then on their events are rejected. It rolls them up, seals them, and last deletes their state.
package retention

import "context"

// Request asks for the days before one to be closed.
type Request struct {
	ID     uint64 // no two requests share one, so an old report never answers a new request
	Before uint16
}

// State is how far retention has got. Each figure is the first day that it does not cover.
type State struct {
	Request        Request
	Closed, Sealed uint16
}

// Store is what retention needs of a database. Close and Seal never move a day back.
type Store interface {
	State(context.Context) (State, error)
	Request(ctx context.Context, before uint16) error
	Progress(context.Context, Request) (Progress, error)
	Close(ctx context.Context, before uint16) error
	RollUp(ctx context.Context, from, to uint16) error
	Seal(ctx context.Context, before uint16) error
	DeleteSealed(context.Context) error
}

// Wait says why some days are not closed yet.
type Wait struct {
	Reasons []string
	// Overdue says that an earlier rollup's request is still not granted. A new request always has to wait.
	Overdue bool
}

// Apply goes as far as it safely can toward keeping only the days from keepFrom on.
// With a keepFrom of 0 it only finishes what an earlier call began. Any number may run at once.
func Apply(ctx context.Context, store Store, keepFrom uint16) (Wait, error) {
	state, reasons, err := closeIfRead(ctx, store, keepFrom)
	if err != nil {
		return Wait{}, err
	}
	wait := Wait{Reasons: reasons, Overdue: len(reasons) > 0}
	// A request that goes further than keepFrom is replaced too, so that a corrected setting or clock takes it back.
	pending := max(keepFrom, state.Request.Before) > state.Closed
	if keepFrom > 0 && keepFrom != state.Request.Before && pending {
		if err := store.Request(ctx, keepFrom); err != nil {
			return wait, err
		}
		if state, wait.Reasons, err = closeIfRead(ctx, store, keepFrom); err != nil {
			return wait, err
		}
	}
	return wait, finish(ctx, store, state)
}

// finish rolls up, seals and deletes the closed days. A worker reads the registry between its rows and its checkpoint.
// So all that will ever be checkpointed as counted on a closed day is stored by now.
func finish(ctx context.Context, store Store, state State) error {
	if state.Closed == 0 {
		return nil
	}
	if state.Closed > state.Sealed {
		if err := store.RollUp(ctx, state.Sealed, state.Closed-1); err != nil {
			return err
		}
		if err := store.Seal(ctx, state.Closed); err != nil {
			return err
		}
	}
	return store.DeleteSealed(ctx)
}

// closeIfRead grants the stored request, unless Kafka still holds records for it or keepFrom no longer allows it.
func closeIfRead(ctx context.Context, store Store, keepFrom uint16) (state State, waiting []string, err error) {
	state, err = store.State(ctx)
	request := state.Request
	if err != nil || request.Before <= state.Closed || request.Before > keepFrom {
		return state, nil, err
	}
	progress, err := store.Progress(ctx, request)
	if err != nil {
		return state, nil, err
	}
	if waiting = progress.unread(); len(waiting) > 0 {
		return state, waiting, nil
	}
	state.Closed = request.Before
	return state, nil, store.Close(ctx, request.Before)
}
