package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/headcount/headcount/sinks"
)

// expire drops the records that every metric has checkpointed. A writer that is behind loses its place.
func (w *world) expire(partition int) {
	start := int64(len(w.logs[partition]))
	for _, m := range w.plan.Metrics {
		i, ok := w.store.durable.index[factKey{table: "checkpoints", Stream: sinks.Stream{Metric: m.ID, Partition: int32(partition)}}]
		if !ok {
			return
		}
		start = min(start, w.store.durable.rows[i].version)
	}
	w.starts[partition] = max(w.starts[partition], start)
	w.deleteSpentIDs(int32(partition))
}

// loseOrBackUp empties the database, takes a backup, or restores one.
func (w *world) loseOrBackUp() {
	// A backup that is taken and restored within one flush or rollup leaves no trace, and the guarantee says so.
	inBackup := func(owner *writer) bool {
		return w.backup.hasTicket(sinks.Ticket{ID: owner.ticket.ID}) && owner.flushes < 2
	}
	switch w.random.IntN(4) {
	case 0:
		w.store.durable, w.store.visible = facts{}, nil
	case 1:
		w.backup = w.store.durable.without(func(fact) bool { return false })
		for _, owner := range w.writers {
			owner.flushes = 0
		}
	default:
		if len(w.backup.rows) > 0 && !slices.ContainsFunc(slices.Concat(w.writers, w.rollups), inBackup) {
			w.store.durable, w.store.visible = w.backup, nil
			w.store.late = slices.DeleteFunc(w.store.late, func(late statement) bool { return w.backup.hasTicket(late.ticket) })
			w.backup = facts{}
		}
	}
}

func (w *world) step(owner *writer) {
	w.running = owner
	switch roll := w.random.IntN(200); {
	case len(owner.tasks) == 0 && slices.Contains(w.advancers, owner):
		w.startAdvance(owner)
	case len(owner.tasks) == 0 && slices.Contains(w.rollups, owner):
		w.startRollup(owner)
	case len(owner.tasks) == 0:
		w.assign(owner)
	case roll < 2:
		owner.crash()
	case roll < 6:
		w.store.visible = nil // ClickHouse restarts
	case roll < 9:
		w.store.landLate()
	case roll < 11 && w.losing:
		w.loseOrBackUp()
	case roll < 11:
		w.expire(w.random.IntN(len(w.logs)))
	case roll < 14:
		i := w.random.IntN(len(w.logs))
		w.ends[i] = min(w.ends[i]+w.random.Int64N(8), w.producible(i))
	case roll < 15 && w.updating && w.update == nil:
		w.makeUpdate()
	case roll < 17 && len(w.store.planned) > 0:
		w.erase()
	case roll < 18 && w.erased != nil:
		w.sweep() // as a rollup job does
	case roll < 30 && owner.session != nil:
		w.evict(owner.session)
	default:
		if _, alive := owner.tasks[w.random.IntN(len(owner.tasks))].resume(); !alive {
			owner.crash()
		}
	}
}

func (w *world) evict(s *session) {
	s.withSpares(func(spares []spare) {
		for _, window := range spares {
			switch roll := w.random.IntN(6); {
			case roll < 2:
			case roll < 5 && window.Shed != nil:
				s.shed(&window)
			default:
				s.drop(window)
			}
		}
	})
}

// dropAll follows the last flush, so nothing may be left on the budget.
func (w *world) dropAll(s *session) {
	s.withSpares(func(spares []spare) {
		for _, window := range spares {
			s.drop(window)
		}
	})
	if left := s.budget.usage().windows; left != 0 && w.wrong == nil {
		w.wrong = fmt.Errorf("the budget counts %d bytes with no window", left)
	}
}

// finish lets one healthy writer count what is left, and returns all that is stored.
func (w *world) finish() (map[factKey]fact, error) {
	w.store.faulty, w.store.visible, w.store.pause = false, nil, func() bool { return true }
	w.running = nil
	for len(w.store.planned) > 0 {
		w.erase()
	}
	for i, log := range w.logs {
		w.ends[i] = int64(len(log))
	}
	worker := w.newWriter().Worker
	s, err := w.open(worker)
	if err != nil {
		return nil, err
	}
	w.countAll(s)
	if err := s.flush(context.Background()); err != nil {
		return nil, err
	}
	w.dropAll(s)
	for range w.random.IntN(1 + len(w.store.late)) {
		w.store.landLate()
	}
	if w.erasing { // after the late rows, and the restores that may have met erased totals
		w.sweep()
	}
	err = w.rollUp(w.newWriter(), 0)
	if w.update != nil {
		err = errors.Join(err, w.finishUpdate())
	}
	err = errors.Join(err, w.checkMilestones())
	stored := map[factKey]fact{}
	for _, f := range w.store.durable.rows {
		if f.key.table != "event_ids" && f.key.table != "answers" { // how those are cut into rows depends on the schedule
			stored[f.key] = f
		}
	}
	return stored, err
}

func (w *world) countAll(s *session) {
	for _, c := range s.counters {
		for _, l := range c.lanes {
			w.count(c, l, 1000, w.store.pause)
		}
		restoreParked(c, w.store.pause)
	}
}

func (w *world) newWriter() *writer {
	return &writer{Worker: &Worker{Monitor: w.base.Monitor, cfg: w.base.cfg, log: w.base.log, join: w.base.join,
		store: w.store, servers: Servers{Schemas: w.store}, keys: simKeys}}
}

// play runs a seed's schedule.
func (w *world) play(seed uint64) {
	w.store.faulty, w.losing = true, seed%4 == 0
	w.writers = []*writer{w.newWriter(), w.newWriter(), w.newWriter()}
	bursts := 5 + w.random.IntN(60)
	if seed%3 == 0 {
		w.rollups = []*writer{w.newWriter(), w.newWriter()}
		bursts *= 3
		for i := range w.ends {
			w.ends[i] = w.random.Int64N(12)
		}
	}
	if w.erasing {
		bursts *= 2
	}
	if w.updating {
		w.advancers = []*writer{w.newWriter(), w.newWriter()}
		bursts *= 2
	}
	actors := slices.Concat(w.writers, w.rollups, w.advancers)
	for range bursts {
		// In bursts, so that the others stand still for long, as frozen workers do.
		owner := actors[w.random.IntN(len(actors))]
		for range 1 + w.random.IntN(40) {
			w.step(owner)
		}
	}
	for _, w.running = range actors {
		w.running.crash()
	}
}

// simulate returns the world after a schedule, and an error if what it stored differs from a run with no fault.
func simulate(base *Worker, seed uint64) (*world, error) {
	return simulateWith(base, seed, func(w *world) { w.play(seed) })
}

// simulateWith takes the schedule.
func simulateWith(base *Worker, seed uint64, play func(*world)) (*world, error) {
	want, err := newWorld(base, seed).finish()
	if err != nil {
		return nil, err
	}
	w := newWorld(base, seed)
	play(w)
	return w, w.finishAs(want)
}

// finishAs finishes, and returns an error if other rows are stored than are wanted.
func (w *world) finishAs(want map[factKey]fact) error {
	got, err := w.finish()
	if err != nil || w.wrong != nil {
		return errors.Join(err, w.wrong)
	}
	if err := w.checkFinalRollups(got); err != nil {
		return err
	}
	got, want = w.comparable(got), w.comparable(want)
	for key, f := range want {
		if got[key] != f && !w.differsByErasure(key, "tokens") {
			return fmt.Errorf("stored %+v, want %+v", got[key], f)
		}
	}
	for key, f := range got {
		if _, wanted := want[key]; !wanted && !w.differsByErasure(key, key.table) {
			return fmt.Errorf("stored %+v, and want no such row", f)
		}
	}
	return nil
}
