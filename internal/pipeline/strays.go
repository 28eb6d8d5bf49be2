package pipeline

import (
	"cmp"
	"reflect"
	"slices"
	"sort"
	"sync"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
)

// A revision leaves an event of an earlier day to the revision that has that day. If that one cannot tell the event's day,
// it neither counts it nor answers for it. So such a stray becomes a dead letter of the revision that left it.
// The earlier revision may be on another lane, so the lane reads the record again as that one would.

// predecessors is the revisions to which a lane's streams may leave events.
type predecessors struct {
	metrics []*registry.Counted    // oldest first
	doubted []bool                 // by stream: one of its predecessors may not find the days that it finds
	decoder func() *ingest.Decoder // of all those, for every day
}

// addPredecessors follows the choice of a lane's streams.
func (l *Lane) addPredecessors(p *plan.Plan) {
	all := &l.predecessors
	all.doubted = make([]bool, len(l.Streams))
	var definitions []metric.Definition
	for i := range p.Metrics {
		earlier, wanted := &p.Metrics[i], false
		for n, s := range l.Streams {
			if s.Metric.Name == earlier.Name && earlier.Days.From < s.Metric.Days.From && !s.Metric.Reader.Before(metric.Reader3) {
				wanted = true
				all.doubted[n] = all.doubted[n] || !findSameDays(earlier.Definition, s.Metric.Definition)
			}
		}
		if wanted {
			all.metrics, definitions = append(all.metrics, earlier), append(definitions, earlier.Definition)
		}
	}
	all.decoder = sync.OnceValue(func() *ingest.Decoder {
		decoder, _ := ingest.NewDecoder(definitions) // their own lanes have found them sound
		return decoder
	})
}

// findSameDays spares most updates the second reading. A schema may have been unknown to one revision alone.
func findSameDays(a, b metric.Definition) bool {
	reading := func(m metric.Definition) []any {
		return []any{m.Reader.OrLatest(), m.Format, m.EventsAt, m.Missing, m.Type.Paths, m.Type.Computed, m.Time.Paths, m.Time.Computed,
			m.Timezone, m.SiteTimezones, m.DayStarts, m.TSTimezone, m.DateOrder, m.TSUnit, m.TSToleranceMillis,
			m.DayZone.Paths, m.DayZone.Computed}
	}
	return !a.SchemaRegistry && !b.SchemaRegistry && reflect.DeepEqual(reading(a), reading(b))
}

// addStrays takes the events that were left to earlier revisions, each as its rejection, and adds those that are strays.
func (l *Lane) addStrays(r *ingest.Record, readings, left []ingest.Reading) []ingest.Reading {
	all := &l.predecessors
	left = slices.DeleteFunc(left, func(reading ingest.Reading) bool {
		return !all.doubted[reading.Metric] || l.isTaken(&reading, readings)
	})
	if len(left) == 0 {
		return readings
	}
	undated := l.undatedByPredecessors(r)
	for _, reading := range left {
		owner := all.owner(l.Streams[reading.Metric].Metric, calendar.Day(reading.Event.Day))
		if undated[eventOf{owner, reading.Event.Index}] || undated[eventOf{owner, 0}] {
			readings = append(readings, reading)
		}
	}
	slices.SortStableFunc(readings, func(a, b ingest.Reading) int { return cmp.Compare(a.Event.Index, b.Event.Index) })
	return readings
}

// isTaken reports whether the revision to which an event was left is on the lane, and has found the same day for it.
func (l *Lane) isTaken(left *ingest.Reading, readings []ingest.Reading) bool {
	name := l.Streams[left.Metric].Metric.Name
	first := sort.Search(len(readings), func(i int) bool { return readings[i].Event.Index >= left.Event.Index })
	for i := first; i < len(readings) && readings[i].Event.Index == left.Event.Index; i++ {
		if r := &readings[i]; r.Err == nil && r.Event.Day == left.Event.Day && l.Streams[r.Metric].Metric.Name == name {
			return true
		}
	}
	return false
}

// undatedByPredecessors returns the events that each of them rejects with no day.
func (l *Lane) undatedByPredecessors(r *ingest.Record) map[eventOf]bool {
	all, undated := &l.predecessors, map[eventOf]bool{}
	hints := ingest.Hints{Schema: l.hints.Schema}
	if l.library != nil {
		for i, m := range all.metrics {
			if standing, _ := l.standingOf(m, l.namingOf(r)); standing == denied {
				hints.UnknownTo = append(hints.UnknownTo, i)
			}
		}
	}
	for _, reading := range all.decoder().Read(r, &hints).Readings {
		if reading.Err != nil && reading.Event.Day == 0 {
			undated[eventOf{reading.Metric, reading.Event.Index}] = true
		}
	}
	return undated
}

// owner returns the index of the predecessor that has a day of a revision's metric, or -1.
func (all *predecessors) owner(of *registry.Counted, day calendar.Day) int {
	for i, m := range slices.Backward(all.metrics) {
		if m.Name == of.Name && m.Days.From <= day {
			return i
		}
	}
	return -1
}
