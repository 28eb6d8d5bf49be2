package worker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/update"
	"github.com/headcount/headcount/sinks"
)

// The update makes likes count the type "other" too, from the second day on.
const (
	updatedID   = 100
	updatedFrom = firstDay + 1
)

// simUpdate is what `metric update` saw and stored.
type simUpdate struct {
	of     registry.Counted
	places registry.Places
}

func (w *world) likes() registry.Counted {
	return w.plan.Metrics[slices.IndexFunc(w.plan.Metrics, func(m registry.Counted) bool { return m.Name == "likes" })]
}

func (w *world) makeUpdate() {
	starts := slices.Clone(w.starts)
	w.update = &simUpdate{w.likes(), registry.Places{Starts: starts, Needs: starts, Ends: slices.Clone(w.ends)}}
	w.store.durable.merge([]fact{{key: registryKey("revision"), version: int64(w.likes().ID)}})
}

func (s *simStore) has(entry string) bool { return s.durable.version(registryKey(entry)) >= 0 }

// histories has only that of likes, once it is updated.
func (s *simStore) histories() map[string]*registry.History {
	if !s.has("revision") {
		return nil
	}
	first := registry.Revision{ID: uint64(s.durable.version(registryKey("revision"))), Live: true}
	second := registry.Revision{ID: updatedID, Update: 1, From: updatedFrom, Live: s.has("live")}
	if s.has("failure") {
		second.Failure = "a gap"
	}
	return map[string]*registry.History{"likes": {Name: "likes", Revisions: []registry.Revision{first, second}}}
}

// counted does the planner's part.
func (w *world) counted(seen *registry.Registry) (all []registry.Counted) {
	for _, m := range w.plan.Metrics {
		m.Closed = seen.Closed[registry.All]
		h := seen.Histories[m.Name]
		if h == nil {
			all = append(all, m)
			continue
		}
		for _, r := range h.Revisions {
			var counted bool
			if r.ID == updatedID {
				m.ID, m.Types, m.Places = updatedID, []string{"like", "other"}, map[uint64]registry.Places{0: w.update.places}
				m.Later = true
			}
			if m.Days, counted = h.Counted(r); counted {
				all = append(all, m)
			}
		}
	}
	return all
}

// simAdvance is one call of Advance, as update.Store.
type simAdvance struct {
	*world
	goals []int64 // the old revision's checkpoints, before it read any
}

func (w *world) startAdvance(owner *writer) {
	w.spawn(owner, func(pause func() bool) {
		_ = update.Advance(context.Background(), &simAdvance{world: w}) // after a failure the next one takes over
		for n := w.random.IntN(30); n > 0 && pause(); n-- {
		}
	})
}

func (a *simAdvance) Histories(ctx context.Context) ([]*registry.History, error) {
	for partition := range a.logs {
		old := factKey{table: "checkpoints", Stream: sinks.Stream{Metric: a.likes().ID, Partition: int32(partition)}}
		a.goals = append(a.goals, a.store.durable.version(old))
	}
	seen, err := a.store.Registry(ctx)
	if err != nil || seen.Histories == nil {
		return nil, err
	}
	return []*registry.History{seen.Histories["likes"]}, nil
}

func (a *simAdvance) Progress(ctx context.Context, h *registry.History, r registry.Revision) (p update.Progress, _ error) {
	checkpoints, err := a.store.Checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	for i, start := range a.update.places.Starts {
		reached := func(id uint64) int64 { return checkpoints[sinks.Stream{Metric: id, Partition: int32(i)}].Position }
		p = append(p, update.Leg{Start: start, Reached: max(start, reached(r.ID)),
			Goal: max(a.update.places.Ends[i], reached(h.Current().ID))})
	}
	return p, a.store.read("gaps", func(f fact) {
		p[f.key.Partition].Missed = p[f.key.Partition].Missed || f.key.Metric == r.ID
	})
}

func (a *simAdvance) RollUp(context.Context, []uint64) error { return nil }

// GoLive fails the schedule if a reader would now see less than before.
func (a *simAdvance) GoLive(context.Context, []uint64) error {
	if err := a.checkUpdated(a.goals); err != nil && a.wrong == nil {
		a.wrong = fmt.Errorf("it went live too soon: %w", err)
	}
	return a.store.insert([]fact{{key: registryKey("live")}})
}

func (a *simAdvance) Fail(context.Context, uint64, string) error {
	return a.store.insert([]fact{{key: registryKey("failure")}})
}

// checkUpdated wants the new revision's totals to be right, and to hold every event before some offsets.
func (w *world) checkUpdated(before []int64) error {
	for partition, log := range w.logs {
		for day := calendar.Day(firstDay); day < firstDay+3; day++ {
			key := factKey{table: "scores", Stream: sinks.Stream{Metric: updatedID, Partition: int32(partition)}, day: uint16(day)}
			asOf, sum := w.store.durable.version(key), int64(0)
			for offset := w.update.places.Starts[partition]; offset < int64(len(log)); offset++ {
				e := log[offset]
				switch {
				case e.metric != "likes" && !e.other || e.day != key.day || day < updatedFrom:
				case offset <= asOf:
					sum += e.amount
				case offset < before[partition]:
					return fmt.Errorf("%+v lacks record %d", key, offset)
				}
			}
			i, stored := w.store.durable.index[key]
			if stored && !w.hasGap(partition, asOf) && (w.store.durable.rows[i].score != sum || day < updatedFrom) {
				return fmt.Errorf("stored %+v, want %d", w.store.durable.rows[i], sum)
			}
		}
	}
	return nil
}

// hasGap reports whether any writer has found that the new revision missed records before an offset.
func (w *world) hasGap(partition int, before int64) bool {
	return slices.ContainsFunc(w.written, func(f fact) bool {
		return f.key.table == "gaps" && f.key.Metric == updatedID && int(f.key.Partition) == partition && int64(f.key.number) < before
	})
}

// finishUpdate follows a healthy writer. The update must then be live and whole, unless records expired that it needed.
func (w *world) finishUpdate() error {
	if err := update.Advance(context.Background(), &simAdvance{world: w}); err != nil {
		return err
	}
	for partition, end := range w.ends {
		if w.hasGap(partition, end) {
			return nil
		}
	}
	if !w.store.has("live") {
		return errors.New("the update is not live, and has no gap")
	}
	return w.checkUpdated(w.ends)
}

// touchedByUpdate reports whether a row would differ in a run with no update.
func (w *world) touchedByUpdate(key factKey) bool {
	if w.update == nil || key.Metric != updatedID && key.Metric != w.likes().ID {
		return false
	}
	return key.Metric == updatedID || w.store.has("live") && (key.table != "scores" || key.day >= updatedFrom)
}

// checkMilestones wants them to tell, for every offset, the last day that has a counted event before it.
func (w *world) checkMilestones() error {
	for partition, log := range w.logs {
		for offset, e := range log {
			tells := func(f fact) bool {
				return f.key.table == "milestones" && int(f.key.Partition) == partition && f.key.day >= e.day &&
					math.MaxInt32-f.version <= int64(offset)
			}
			if e.metric == "views" && e.day >= w.store.retention().Closed && !slices.ContainsFunc(w.store.durable.rows, tells) {
				return fmt.Errorf("no milestone tells of record %d of partition %d", offset, partition)
			}
		}
	}
	return nil
}
