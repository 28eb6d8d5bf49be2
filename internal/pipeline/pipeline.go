// Package pipeline takes a record to its outcomes: it finds its schema, decodes it, takes out repeats and erased ids, adds its events
// to the metrics' windows, and makes a dead letter of what is rejected. The worker, `check` and `init` all count through it.
//
// An outcome depends only on the log and the registry, never on a clock, on memory or on which metrics share a lane. So any number of
// readers write the same rows. Whatever else decides one, such as an answer of the Schema Registry, is stored before it is used.
// Count asks no server: it stops at a record that needs something, and says what.
//
// A record's events share a position, and are counted in one call. So no snapshot or checkpoint falls between them.
package pipeline

import (
	"cmp"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// Setup is what a pipeline is given.
type Setup struct {
	Plan *plan.Plan
	// StoredDays has, for each stream with running totals, the days that have rows to restore.
	StoredDays map[sinks.Stream]map[uint16]int
	// Keys is nil unless a metric hashes ids, and Erased unless an erasure bears on the lanes.
	Keys   *erasure.Keys
	Erased *erasure.Set
	// Without a SchemaRegistry, each record's schema is given with it.
	Answers        AnswerStore
	SchemaRegistry SchemaRegistry
}

// Pipeline counts some partitions, on one goroutine. Its lanes share what they can, such as the windows of a kind whose rows
// do not say which partition they came from. So a snapshot of its States must go with the places of all its lanes.
type Pipeline struct {
	States   []*State
	Outcomes Outcomes

	setup    Setup
	pooled   map[uint64]*State   // by revision
	decoders map[string]decoders // by their revisions, rules and max_ids
	library  *library
	labels   *aggregators.SentLabels // nil unless a metric has cells
}

// New has no lanes yet.
func New(setup Setup) *Pipeline {
	return &Pipeline{setup: setup, pooled: map[uint64]*State{}, decoders: map[string]decoders{},
		library: &library{store: setup.Answers, registry: setup.SchemaRegistry}}
}

// State is a metric's windows: those of one partition, or of all if its kind is pooled.
type State struct {
	Windows *aggregators.Windows
	Stream  sinks.Stream // what its rows are written under
	Metric  *registry.Counted
	At      ingest.Partition

	size, parked int // as last weighed
}

// Reweigh returns by how many bytes its windows and its parked events have grown since the last call.
func (s *State) Reweigh() (windows, parked int) {
	size, parkedSize := s.Windows.Size(), s.Windows.ParkedSize()
	windows, parked = size-s.size, parkedSize-s.parked
	s.size, s.parked = size, parkedSize
	return windows, parked
}

// AddLane takes some of a partition's streams, and starts at the one that is furthest behind.
func (p *Pipeline) AddLane(at ingest.Partition, streams []*Stream, share Share) (l *Lane, err error) {
	slices.SortFunc(streams, func(a, b *Stream) int { return cmp.Compare(a.Metric.ID, b.Metric.ID) })
	byOffset := func(a, b *Stream) int { return cmp.Compare(a.From.Offset, b.From.Offset) }
	l = &Lane{At: at, Next: slices.MinFunc(streams, byOffset).From,
		Source: p.setup.Plan.Sources[at.Topic], Streams: streams, out: &p.Outcomes,
		tallies: tallies{Share: share, together: slices.MaxFunc(streams, byOffset).From.Offset},
		masks:   masks{keys: p.setup.Keys, erased: p.setup.Erased}}
	if l.erased != nil {
		l.erasedBefore = l.erased.End(l.Source.ID, at.Index)
	}
	for _, s := range streams {
		s.State = p.stateFor(at, s)
		if s.Metric.SchemaRegistry && p.setup.SchemaRegistry != nil {
			l.library = p.library
		}
	}
	l.addTrails(p.setup.Plan.Registry)
	l.addPredecessors(p.setup.Plan)
	l.spans, err = p.spansFor(l)
	return l, err
}

func (p *Pipeline) stateFor(at ingest.Partition, s *Stream) *State {
	if state := p.pooled[s.Metric.ID]; state != nil {
		return state
	}
	state := &State{Stream: s.Stored.Stream, Metric: s.Metric, At: at}
	state.Windows = aggregators.NewWindows(&s.Metric.Definition, s.Metric.WindowKeys, p.setup.StoredDays[state.Stream])
	state.Windows.Close(s.Metric.Closed)
	if s.Metric.HasCells() {
		if p.labels == nil {
			p.labels = new(aggregators.SentLabels)
		}
		state.Windows.ShareLabels(p.labels, s.Metric.ID)
	}
	if kinds.Named(s.Metric.Kind).Pooled() {
		state.Stream = sinks.Stream{Metric: s.Metric.ID}
		p.pooled[s.Metric.ID] = state
	}
	p.States = append(p.States, state)
	return state
}
