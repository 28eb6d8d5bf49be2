// Package retention decides when old days are closed, sealed and deleted, with no access to Kafka.
//
// A rollup stores a request. Each worker that sees it reports where the logs end at that moment, which is after the
// rollup began. Once the checkpoints have passed those ends, a worker grants the request: the days are closed, and their
// events are rejected from then on. A later rollup rolls them up, seals them, and last deletes their state.
//
// That later rollup must not be the one to close them, as it cannot know what has reached Kafka since the report.
//
// A close changes the registry, and a worker that has not seen it writes no checkpoint. So all that is checkpointed as counted is in
// the final rollup. Views and rollups skip the state of sealed days, where the rows of a worker that was paused may still land.
package retention

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/registry"
)

// Days has a first day for every metric, and a later one for some.
type Days = registry.Days

// Request asks for the days before some to be closed.
type Request struct {
	ID     uint64 // no two requests share one, so an old report never answers a new request
	Before Days
}

// State is how far retention has got. Each figure is the first day that it does not cover.
type State struct {
	Request        Request
	Closed, Sealed Days
}

// Store is what retention needs of a database. Close and Seal never move a day back.
type Store interface {
	State(context.Context) (State, error)
	Request(ctx context.Context, before Days) error
	Progress(context.Context, Request) (Progress, error)
	Close(ctx context.Context, before Days) error
	RollUp(ctx context.Context, from, before Days) error
	Seal(ctx context.Context, before Days) error
	DeleteSealed(context.Context) error
}

// Apply is a rollup's part: it asks to keep only the days from keepFrom on, and finishes with those that are closed.
// With an empty keepFrom it asks nothing. Any number may run at once.
func Apply(ctx context.Context, store Store, keepFrom Days) error {
	state, err := store.State(ctx)
	if err != nil {
		return err
	}
	// A request that goes further than keepFrom is replaced too, so that a corrected setting takes it back.
	open := keepFrom.Passes(state.Closed) || state.Request.Before.Passes(state.Closed)
	if len(keepFrom) > 0 && !maps.Equal(keepFrom, state.Request.Before) && open {
		if err := store.Request(ctx, keepFrom); err != nil {
			return err
		}
	}
	return finish(ctx, store, state)
}

// finish rolls up, seals and deletes the closed days. A worker reads the registry between its rows and its checkpoint.
// So all that will ever be checkpointed as counted on a closed day is stored by now.
func finish(ctx context.Context, store Store, state State) error {
	if !state.Closed.Passes(nil) {
		return nil
	}
	if state.Closed.Passes(state.Sealed) {
		if err := store.RollUp(ctx, state.Sealed, state.Closed); err != nil {
			return err
		}
		if err := store.Seal(ctx, state.Closed); err != nil {
			return err
		}
	}
	return store.DeleteSealed(ctx)
}

// unread returns the request that is waiting, if any, and why Kafka may still hold records that were there when it was made.
func unread(ctx context.Context, store Store) (waiting *Request, reasons []string, err error) {
	state, err := store.State(ctx)
	if err != nil || !state.Request.Before.Passes(state.Closed) {
		return nil, nil, err
	}
	progress, err := store.Progress(ctx, state.Request)
	return &state.Request, progress.unread(), err
}

// Grant is a worker's part: it closes the days of the waiting request, if all is read.
func Grant(ctx context.Context, store Store) error {
	waiting, reasons, err := unread(ctx, store)
	if err != nil || waiting == nil || len(reasons) > 0 {
		return err
	}
	return store.Close(ctx, waiting.Before)
}

// Pair is one metric on one source, by their ids.
type Pair struct{ Metric, Source uint64 }

// Progress is how far the workers have got with a request.
type Progress struct {
	// Metrics and Sources name, by id, those that retention waits for.
	Metrics, Sources map[uint64]string
	// Checkpoints and Ends are offsets by partition. Ends has only the pairs that a worker has reported on.
	Checkpoints, Ends map[Pair]map[int32]int64
	// Updating names the metrics that have a pending revision of days that the request would close.
	Updating []string
}

// unread says why Kafka may still hold records that were there when the request was made.
func (p Progress) unread() (reasons []string) {
	// Several groups of workers may share the metrics and topics out, so not every pair of them is read.
	// But each must have been reported on, and so must each pair that was ever read.
	silentMetrics, silentSources := maps.Clone(p.Metrics), maps.Clone(p.Sources)
	for r := range p.Ends {
		delete(silentMetrics, r.Metric)
		delete(silentSources, r.Source)
	}
	silent := describe("metric", silentMetrics)
	silent = append(silent, describe("topic", silentSources)...)
	for r := range p.Checkpoints {
		_, reported := p.Ends[r]
		named := silentMetrics[r.Metric] != "" || silentSources[r.Source] != ""
		if p.awaits(r) && !reported && !named {
			silent = append(silent, p.name(r))
		}
	}
	if len(silent) > 0 {
		slices.Sort(silent)
		reasons = append(reasons, "no worker has reported on "+strings.Join(slices.Compact(silent), ", "))
	}
	for r, ends := range p.Ends {
		var behind int64
		for partition, end := range ends {
			behind += max(0, end-p.Checkpoints[r][partition])
		}
		if p.awaits(r) && behind > 0 {
			reasons = append(reasons, fmt.Sprintf("%s is %d offsets behind", p.name(r), behind))
		}
	}
	for _, name := range p.Updating {
		reasons = append(reasons, "metric "+name+" is being counted again")
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}

func (p Progress) awaits(r Pair) bool {
	return p.Metrics[r.Metric] != "" && p.Sources[r.Source] != ""
}

func (p Progress) name(r Pair) string {
	return fmt.Sprintf("metric %s on topic %s", p.Metrics[r.Metric], p.Sources[r.Source])
}

func describe(kind string, names map[uint64]string) (all []string) {
	for _, name := range names {
		all = append(all, kind+" "+name)
	}
	return all
}
