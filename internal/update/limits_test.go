package update

import (
	"testing"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/sinks"
)

// On one partition, the days 10, 11 and 12 begin at the positions 0, 100 and 200.
func threeDays() *survey {
	return &survey{milestones: map[sinks.Stream][]sinks.Milestone{
		{Source: 1}: {{Day: 11, Position: 100}, {Day: 10, Position: 0}, {Day: 12, Position: 200}},
	}}
}

func TestTheFirstDayThatKafkaHoldsWhole(t *testing.T) {
	for _, c := range []struct {
		start int64
		cuts  []registry.Cut
		want  calendar.Day
	}{{0, nil, 0}, {1, nil, 11}, {100, nil, 11}, {101, nil, 12}, {300, nil, 13}, {0, []registry.Cut{{At: 150}}, 13}} {
		s := threeDays()
		s.bounds = map[ingest.Partition]ingest.Bounds{{Topic: "events"}: {Start: c.start, Stable: 300}}
		source := &sources.Source{Source: registry.Source{ID: 1, Cuts: c.cuts}, Topic: ingest.Topic{Name: "events", Partitions: 1}}
		if got, err := (Updater{}).firstWholeDay(t.Context(), s, source); err != nil || got != c.want {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}

func TestARevisionNeedsOnlyTheRecordsFromItsFirstDayOn(t *testing.T) {
	const end = 300
	for from, want := range map[calendar.Day]int64{0: 0, 10: 0, 11: 100, 12: 200, 13: end} {
		if got := threeDays().firstNeeded(sinks.Stream{Source: 1}, from, end); got != want {
			t.Errorf("from day %d it needs %d, want %d", from, got, want)
		}
	}
}
