package worker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/sinks"
)

const (
	knownSchema   = "\x00\x00\x00\x00\x01"
	unknownSchema = "\x00\x00\x00\x00\x02"
)

// untidy makes producers send events again, several to a record, and behind a schema's id. The window holds every id, or only a few.
func (w *world) untidy() {
	rule := &metric.Dedupe{ID: metric.Field{Paths: []string{"n"}, Optional: true}, MaxIDs: []int{5, 1000}[w.random.IntN(2)]}
	for i := range w.plan.Metrics {
		w.plan.Metrics[i].Dedupe, w.plan.Metrics[i].SchemaRegistry = rule, true
	}
	for _, log := range w.logs {
		originals := slices.Clone(log)
		var ids []int
		for i := range log {
			first := i
			if w.random.IntN(5) == 0 {
				first = w.random.IntN(i + 1)
				originals[i] = originals[first]
			}
			e := originals[i]
			if w.random.IntN(20) == 0 {
				log[i] = simEvent{day: e.day, value: append([]byte(unknownSchema), e.value...)}
				continue
			}
			var events [][]byte
			fresh := 0
			for range 1 + w.random.IntN(2)*w.random.IntN(4) {
				id := 10*first + w.random.IntN(4)
				if !slices.Contains(ids[max(0, len(ids)-rule.MaxIDs):], id) {
					fresh++
				}
				ids = append(ids, id)
				events = append(events, fmt.Appendf(nil, `{"n":"m%d",%s`, id, e.value[1:]))
			}
			e.value = append([]byte(knownSchema[:5*w.random.IntN(2)]), bytes.Join(events, []byte("\n"))...)
			e.amount *= int64(fresh)
			if fresh == 0 {
				e.metric, e.other = "", false
			}
			log[i] = e
		}
	}
}

func (s *simStore) writeStretches(stretches []dedupe.Stretch) error {
	var rows []fact
	for _, row := range stretches {
		key := factKey{table: "event_ids", Stream: sinks.Stream{Partition: row.Partition},
			number: uint64(row.First), member: string(row.Hashes) + string(row.Steps)}
		rows = append(rows, fact{key: key, version: row.Last, score: int64(row.Count)})
	}
	return s.insert(rows)
}

func lastFirst(facts []fact, partition int32) (all []dedupe.Stretch) {
	for _, f := range facts {
		if f.key.table == "event_ids" && f.key.Partition == partition {
			row := dedupe.Stretch{First: int64(f.key.number), Last: f.version, Count: int(f.score)}
			row.Hashes, row.Steps = []byte(f.key.member[:8*row.Count]), []byte(f.key.member[8*row.Count:])
			all = append(all, row)
		}
	}
	slices.SortStableFunc(all, func(a, b dedupe.Stretch) int { return cmp.Compare(b.Last, a.Last) })
	return all
}

func (s *simStore) ReadStretches(_ context.Context, t dedupe.Trail, _ int64, add func(dedupe.Stretch) (bool, error)) error {
	var found []fact
	if err := s.read("event_ids", func(f fact) { found = append(found, f) }); err != nil {
		return err
	}
	for _, row := range lastFirst(found, t.Partition) {
		if more, err := add(row); !more || err != nil {
			return err
		}
	}
	return nil
}

// deleteSpentIDs follows an expiry.
func (w *world) deleteSpentIDs(partition int32) {
	rule := w.plan.Metrics[0].Dedupe
	if rule == nil {
		return
	}
	spent := dedupe.Spent{Start: w.starts[partition], Wanted: rule.MaxIDs}
	for _, row := range lastFirst(w.store.durable.rows, partition) {
		spent.Add(row)
	}
	w.store.durable = w.store.durable.without(func(f fact) bool {
		return f.key.table == "event_ids" && f.key.Partition == partition && f.version < spent.Before
	})
}

// ByID is the Schema Registry's.
func (s *simStore) ByID(_ context.Context, id uint32) (*schema.Text, error) {
	switch {
	case !s.pause():
		return nil, errCrashed
	case s.faulty && s.random.IntN(4) == 0:
		return nil, errTimeout
	case id == 1:
		return &schema.Text{Type: schema.JSON}, nil
	}
	return nil, nil
}

func (s *simStore) WriteAnswers(_ context.Context, _ schema.Era, answers []schema.Answer) error {
	var rows []fact
	for _, a := range answers {
		if a.Text != nil {
			rows = append(rows, fact{key: factKey{table: "answers", number: uint64(a.ID)}})
		}
		for _, metric := range a.Metrics {
			stream := sinks.Stream{Metric: metric, Partition: a.Partition}
			rows = append(rows, fact{key: factKey{table: "answers", Stream: stream, number: uint64(a.ID)}, version: a.Before})
		}
	}
	return s.insert(rows)
}

func (s *simStore) Answers(_ context.Context, _ schema.Era, ids []uint32) (answers []schema.Answer, err error) {
	err = s.read("answers", func(f fact) {
		a := schema.Answer{ID: uint32(f.key.number), Partition: f.key.Partition, Before: f.version, Metrics: []uint64{f.key.Metric}}
		if f.version == 0 {
			a.Text = &schema.Text{Type: schema.JSON}
		}
		if slices.Contains(ids, a.ID) {
			answers = append(answers, a)
		}
	})
	return answers, err
}
