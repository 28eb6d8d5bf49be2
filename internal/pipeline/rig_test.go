package pipeline

import (
	"reflect"
	"slices"
	"testing"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/sinks"
)

type settings = map[string]any

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func load(t *testing.T, s settings) *config.Config {
	cfg, err := config.Load("", s)
	must(t, err)
	return cfg
}

// revisions makes first ones of some metrics, with ids from 1.
func revisions(t *testing.T, s settings, names ...string) (all []registry.Counted) {
	for _, m := range load(t, s).Metrics {
		if slices.Contains(names, m.Name) {
			all = append(all, registry.Counted{Definition: m, ID: uint64(len(all) + 1), Days: calendar.Always})
		}
	}
	return all
}

// rig is a pipeline with one lane.
type rig struct {
	*Pipeline
	t    *testing.T
	lane *Lane
}

// newRig starts each revision at the beginning of the log.
func newRig(t *testing.T, setup Setup, metrics ...registry.Counted) *rig {
	return resumedRig(t, setup, metrics, slices.Repeat([]int64{-1}, len(metrics))...)
}

// resumedRig gives a lane the first few revisions, each at the position of its checkpoint.
func resumedRig(t *testing.T, setup Setup, metrics []registry.Counted, positions ...int64) *rig {
	from, at := new(sources.Source), ingest.Partition{Topic: "events"}
	setup.Plan = &plan.Plan{Registry: new(registry.Registry), Metrics: metrics, Sources: map[string]*sources.Source{at.Topic: from}}
	var streams []*Stream
	for i, position := range positions {
		s, _ := Resume(&metrics[i], from, sinks.Checkpoint{Stream: sinks.Stream{Metric: metrics[i].ID}, Position: position}, 0)
		streams = append(streams, s)
	}
	r := &rig{Pipeline: New(setup), t: t}
	var err error
	r.lane, err = r.AddLane(at, streams, Share{Foremost: true})
	must(t, err)
	return r
}

func records(values ...string) (all []ingest.Record) {
	for _, value := range values {
		all = append(all, ingest.Record{Topic: "events", Time: 1_720_000_000_000, Value: []byte(value)})
	}
	return all
}

// try counts the next records of the log, and gives the lane what it needs, as a worker does.
func (r *rig) try(rest ...ingest.Record) error {
	rest = slices.Clone(rest)
	for i := range rest {
		rest[i].Offset = r.lane.Next.Offset + int64(i)
	}
	for len(rest) > 0 {
		var needed Need
		if rest, needed = r.lane.Count(rest); needed.Marks {
			r.lane.SetMarks(OriginalsOf(rest), r.Outcomes.Marks)
		} else if needed.Schemas != nil {
			if err := r.lane.LearnSchemas(r.t.Context(), needed.Schemas); err != nil {
				return err
			}
		}
	}
	return nil
}

// count is try, and then a checkpoint. It returns the first revision's tally so far.
func (r *rig) count(log ...ingest.Record) sinks.Tally {
	r.t.Helper()
	must(r.t, r.try(log...))
	r.lane.CutTrails()
	r.lane.Checkpoint()
	return r.lane.Streams[0].Stored.Tally
}

// rows takes a snapshot of the nth revision. A row is valid only during its turn.
func (r *rig) rows(n int, each func(*kind.Table, kind.Row)) {
	for _, rows := range r.States[n].Windows.Snapshot() {
		for row := range rows.Each {
			each(rows.Table, row)
		}
	}
}

// scores is rows for a ranking of one day.
func (r *rig) scores(n int) map[string]int64 {
	all := map[string]int64{}
	r.rows(n, func(_ *kind.Table, row kind.Row) { all[row.About().Key] = row.(*kind.Total).Score })
	return all
}
