package pipeline

import (
	"fmt"
	"math"
	"sync"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// span is a decoder, which the pipeline's other lanes may share, and the offset at which other ignore rules begin to apply.
type span struct {
	decoders
	until int64
}

// decoders read records for a lane's streams.
type decoders struct {
	decoder *ingest.Decoder
	// judge gives one that takes every day. Which copy wins must not depend on how revisions share out the days, as that changes.
	judge func() *ingest.Decoder
}

// spansFor divides a lane where the worker's ignore rules begin to apply to one of its revisions.
func (p *Pipeline) spansFor(l *Lane) (spans []span, _ error) {
	for from := l.Next.Offset; from < math.MaxInt64; from = spans[len(spans)-1].until {
		next := span{until: math.MaxInt64}
		var definitions []metric.Definition
		var days []calendar.Span
		var name []byte
		for _, s := range l.Streams {
			definition := s.Metric.Definition
			if s.trail != nil { // the decoder finds an id once for each setting, and each trail needs its own
				definition.Dedupe = &metric.Dedupe{ID: definition.Dedupe.ID, WindowMillis: s.trail.rule.window, MaxIDs: s.trail.rule.maxIDs}
			}
			ends := s.Metric.Places[l.Source.ID].Ends
			end, _ := l.Source.Resume(sinks.Checkpoint{Stream: s.Stored.Stream, Position: registry.At(ends, l.At.Index)})
			if from < end && len(s.Metric.OwnIgnore) < len(definition.Ignore) {
				definition.Ignore, next.until = s.Metric.OwnIgnore, min(next.until, end)
			}
			definitions, days = append(definitions, definition), append(days, s.Metric.Days)
			name = fmt.Appendln(name, s.Metric.ID, len(definition.Ignore), definition.Dedupe)
		}
		if p.decoders[string(name)].decoder == nil {
			decoder, err := ingest.NewDecoderOfDays(definitions, days)
			if err != nil {
				return nil, err
			}
			judge := sync.OnceValue(func() *ingest.Decoder {
				everyDay, _ := ingest.NewDecoder(definitions) // they were just found sound
				return everyDay
			})
			p.decoders[string(name)] = decoders{decoder, judge}
		}
		next.decoders = p.decoders[string(name)]
		spans = append(spans, next)
	}
	return spans, nil
}
