package worker

import (
	"cmp"
	"reflect"
	"slices"
	"sync"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/catalog"
)

// A revision leaves an event of an earlier day to the revision that has that day. If that one cannot tell the event's day,
// it neither counts it nor answers for it. So such a stray becomes a dead letter of the revision that left it.
// The earlier revision may be on another lane, so the lane reads the record again as that one would.

// predecessors is the revisions to which a lane's streams may leave events.
type predecessors struct {
	metrics []*catalog.Metric      // oldest first
	doubted []bool                 // by stream: one of its predecessors may not find the days that it finds
	decoder func() *ingest.Decoder // of all those, for every day
}

// addPredecessors follows the choice of a lane's streams.
func (l *lane) addPredecessors(p *catalog.Plan) {
	all := &l.predecessors
	all.doubted = make([]bool, len(l.streams))
	var definitions []config.Metric
	for i := range p.Metrics {
		earlier, wanted := &p.Metrics[i], false
		for n, s := range l.streams {
			if s.metric.Name == earlier.Name && earlier.Days.From < s.metric.Days.From && !s.metric.Reader.Before(config.Reader3) {
				wanted = true
				all.doubted[n] = all.doubted[n] || !findSameDays(earlier.Metric, s.metric.Metric)
			}
		}
		if wanted {
			all.metrics, definitions = append(all.metrics, earlier), append(definitions, earlier.Metric)
		}
	}
	all.decoder = sync.OnceValue(func() *ingest.Decoder {
		decoder, _ := ingest.NewDecoder(definitions) // their own lanes have found them sound
		return decoder
	})
}

// findSameDays spares most updates the second reading. A schema may have been unknown to one revision alone.
func findSameDays(a, b config.Metric) bool {
	reading := func(m config.Metric) []any {
		return []any{m.Reader.OrLatest(), m.Format, m.EventsAt, m.Missing, m.Type.Paths, m.Type.Computed, m.Time.Paths, m.Time.Computed,
			m.Timezone, m.SiteTimezones, m.DayStarts, m.TSTimezone, m.DateOrder, m.TSUnit, m.TSToleranceMillis}
	}
	return !a.SchemaRegistry && !b.SchemaRegistry && reflect.DeepEqual(reading(a), reading(b))
}

// addStrays takes the events that were left to earlier revisions, each as its rejection, and adds those that are strays.
func (l *lane) addStrays(r *ingest.Record, readings, left []ingest.Reading) []ingest.Reading {
	all := &l.predecessors
	left = slices.DeleteFunc(left, func(reading ingest.Reading) bool { return !all.doubted[reading.Metric] })
	if len(left) == 0 {
		return readings
	}
	undated := l.undatedByPredecessors(r)
	for _, reading := range left {
		owner := all.owner(l.streams[reading.Metric].metric, calendar.Day(reading.Event.Day))
		if undated[eventOf{owner, reading.Event.Index}] || undated[eventOf{owner, 0}] {
			readings = append(readings, reading)
		}
	}
	slices.SortStableFunc(readings, func(a, b ingest.Reading) int { return cmp.Compare(a.Event.Index, b.Event.Index) })
	return readings
}

// undatedByPredecessors returns the events that each of them rejects with no day.
func (l *lane) undatedByPredecessors(r *ingest.Record) map[eventOf]bool {
	all, undated := &l.predecessors, map[eventOf]bool{}
	decoder := all.decoder()
	if l.library != nil {
		named, _ := l.findSchema(r) // which is settled, as the record was decoded
		var unknownTo []int
		for i, m := range all.metrics {
			if standing, _ := l.standingOf(&stream{metric: m}, l.namingOf(r)); standing == denied {
				unknownTo = append(unknownTo, i)
			}
		}
		decoder.UseSchema(named, unknownTo)
	}
	for _, reading := range decoder.Decode(r) {
		if reading.Err != nil && reading.Event.Day == 0 {
			undated[eventOf{reading.Metric, reading.Event.Index}] = true
		}
	}
	return undated
}

// owner returns the index of the predecessor that has a day of a revision's metric, or -1.
func (all *predecessors) owner(of *catalog.Metric, day calendar.Day) int {
	for i, m := range slices.Backward(all.metrics) {
		if m.Name == of.Name && m.Days.From <= day {
			return i
		}
	}
	return -1
}
