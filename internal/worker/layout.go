package worker

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/kind"
	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/sinks"
)

// joinDistance is how far apart, in offsets, metrics may be and still share a lane.
// One that is further behind fills itself in on a lane of its own, so that the rest need not wait.
const joinDistance = 100_000

// countersFor leaves half of the cores to fetching, flushing and the garbage collector.
// Each counter has its own sketches, members and connections, so more of them cost more for the same events.
func countersFor(memoryLimit int) int {
	const most, limitForEach = 4, 64 << 20
	return max(1, min(runtime.GOMAXPROCS(0)/2, most, memoryLimit/limitForEach))
}

// builder gives a counter its lanes, which share what they can.
type builder struct {
	session  *session
	counter  *counter
	days     map[sinks.Stream]map[uint16]int // those that have rows to restore
	pooled   map[uint64]*holding             // by metric
	decoders map[string]decoders             // by their revisions, rules and max_ids
	library  *library
}

func (s *session) addCounter(days map[sinks.Stream]map[uint16]int) *builder {
	c := &counter{store: s.worker.store, budget: s.budget, restoreStep: fmt.Sprint("restore ", len(s.counters))}
	s.counters = append(s.counters, c)
	return &builder{session: s, counter: c, days: days, pooled: map[uint64]*holding{}, decoders: map[string]decoders{},
		library: &library{store: c.store, registry: s.worker.schemas}}
}

// addLanes takes all the streams of a partition.
func (b *builder) addLanes(at ingest.Partition, streams []*stream) (err error) {
	slices.SortStableFunc(streams, func(a, b *stream) int { return cmp.Compare(b.from.Offset, a.from.Offset) })
	var starts []ingest.Place
	for _, s := range streams {
		s.holding = b.holdingFor(at, s)
		s.windows, s.restored = s.holding.windows, kind.Named(s.metric.Kind).Restored
		s.hashed = s.metric.AuditIDs == config.HashedIDs
		if !slices.Contains(starts, s.from) {
			starts = append(starts, s.from)
		}
	}
	refillBelow := b.session.worker.Monitor.firstOffset(at, streams[0].from.Offset)
	for ahead := (*lane)(nil); len(streams) > 0; {
		n := 1
		for n < len(streams) && streams[0].from.Offset-streams[n].from.Offset <= b.session.worker.join {
			n++
		}
		l := &lane{at: at, source: b.session.plan.Sources[at.Topic], streams: streams[:n], starts: starts, ahead: ahead,
			fetch:    nothingFetched,
			together: streams[0].from.Offset, refillBelow: refillBelow, next: streams[n-1].from, gatheredAt: streams[n-1].from.Offset}
		slices.SortFunc(l.streams, func(a, b *stream) int { return cmp.Compare(a.metric.ID, b.metric.ID) })
		l.keys = b.session.plan.Keys
		l.addTrails()
		l.addPredecessors(b.session.plan)
		if slices.ContainsFunc(l.streams, func(s *stream) bool { return s.metric.SchemaRegistry }) {
			l.library = b.library
		}
		if l.stages, err = b.stagesFor(l); err != nil {
			return err
		}
		b.counter.lanes = append(b.counter.lanes, l)
		b.session.lanes = append(b.session.lanes, l)
		ahead, streams, refillBelow = l, streams[n:], min(refillBelow, l.next.Offset)
	}
	return nil
}

func (b *builder) holdingFor(at ingest.Partition, s *stream) *holding {
	if h := b.pooled[s.metric.ID]; h != nil {
		return h
	}
	h := &holding{stream: s.stored.Stream, metric: s.metric, at: at}
	h.windows = aggregators.NewWindows(&s.metric.Metric, s.metric.WindowKeys, b.days[h.stream])
	h.windows.Close(s.metric.Closed)
	if kind.Named(s.metric.Kind).Pooled {
		h.stream = sinks.Stream{Metric: s.metric.ID}
		b.pooled[s.metric.ID] = h
	}
	b.counter.holdings = append(b.counter.holdings, h)
	return h
}

// stagesFor divides a lane where the worker's ignore rules begin to apply to one of its revisions.
func (b *builder) stagesFor(l *lane) (stages []stage, _ error) {
	for from := l.next.Offset; from < math.MaxInt64; from = stages[len(stages)-1].until {
		next := stage{until: math.MaxInt64}
		var definitions []config.Metric
		var days []calendar.Span
		var name []byte
		for _, s := range l.streams {
			definition := s.metric.Metric
			if s.trail != nil { // the decoder finds an id once for each setting, and each trail needs its own
				definition.Dedupe = &config.Dedupe{ID: definition.Dedupe.ID, WindowMillis: s.trail.rule.window, MaxIDs: s.trail.rule.maxIDs}
			}
			ends := s.metric.Places[l.source.ID].Ends
			end, _ := l.source.Resume(sinks.Checkpoint{Stream: s.stored.Stream, Position: revision.At(ends, l.at.Index)})
			if from < end && len(s.metric.OwnIgnore) < len(definition.Ignore) {
				definition.Ignore, next.until = s.metric.OwnIgnore, min(next.until, end)
			}
			definitions, days = append(definitions, definition), append(days, s.metric.Days)
			name = fmt.Appendln(name, s.metric.ID, len(definition.Ignore), definition.Dedupe)
		}
		if b.decoders[string(name)].decoder == nil {
			decoder, err := ingest.NewDecoderOfDays(definitions, days)
			if err != nil {
				return nil, err
			}
			judge := sync.OnceValue(func() *ingest.Decoder {
				everyDay, _ := ingest.NewDecoder(definitions) // they were just found sound
				return everyDay
			})
			b.decoders[string(name)] = decoders{decoder, judge}
		}
		next.decoders = b.decoders[string(name)]
		stages = append(stages, next)
	}
	return stages, nil
}
