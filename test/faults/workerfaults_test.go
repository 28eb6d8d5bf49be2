package faults

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
)

func (r *round) workerFlags(group string, small bool) []string {
	// A rebalance waits one session for each last flush. A member that misses it causes the next rebalance.
	flags := []string{"--kafka.group", group, "--kafka.session_timeout", "5s", "--flush.interval", "400ms"}
	if small {
		// It starts at the least allowed, so that windows are evicted. It grows, or late in a long round a worker would hardly catch up.
		flags = append(flags, "--memory.limit", fmt.Sprint(32+2*r.addedPartitions.Load(), "MiB"))
	}
	return flags
}

func (r *round) hire(small bool) error {
	w, err := r.startWorker(r.workerFlags(group, small)...)
	if err == nil {
		r.workers = append(r.workers, w)
	}
	return err
}

func (r *round) dismiss(w *worker) {
	r.workers = slices.DeleteFunc(r.workers, func(other *worker) bool { return other == w })
}

// victim picks a worker once all are in the group, which also shows that they got over the last fault.
func (r *round) victim(t turn) (*worker, error) {
	if err := r.awaitStarts(); err != nil {
		return nil, err
	}
	return r.workers[t.IntN(len(r.workers))], r.kafka.awaitMembers(r.ctx, len(r.workers))
}

// awaitStarts waits until every worker runs. The group's size would not do, as a killed worker stays in it while its replacement starts.
func (r *round) awaitStarts() error {
	for _, w := range r.workers {
		if err := w.awaitStart(r.ctx); err != nil {
			return err
		}
	}
	return nil
}

// killWorker strikes by turns at the worst moment, between scores and their checkpoint, and at any.
func (r *round) killWorker(t turn) error {
	w, err := r.victim(t)
	if err != nil {
		return err
	}
	if t.nth%2 == 0 {
		err = w.proxy.loseAck(r.ctx, []string{"scores", "score_cells", "histograms"}[t.IntN(3)], w.kill)
	} else {
		err = w.awaitWork(r.ctx)
		w.kill()
	}
	if err != nil {
		return err
	}
	r.dismiss(w)
	return r.hire(t.IntN(2) == 0)
}

// freezeWorker makes a zombie, which wakes with stale windows after the others have taken over.
func (r *round) freezeWorker(t turn) error {
	w, err := r.victim(t)
	if err != nil {
		return err
	}
	if err := w.awaitWork(r.ctx); err != nil {
		return err
	}
	w.Signal(syscall.SIGSTOP)
	defer w.Signal(syscall.SIGCONT)
	if err := r.kafka.awaitMembers(r.ctx, len(r.workers)-1); err != nil {
		return err
	}
	return r.awaitProgress()
}

func (r *round) addWorker(t turn) error {
	if err := r.hire(t.IntN(2) == 0); err != nil {
		return err
	}
	return r.kafka.awaitMembers(r.ctx, len(r.workers))
}

func (r *round) removeWorker(t turn) error {
	w, err := r.victim(t)
	if err != nil {
		return err
	}
	r.dismiss(w)
	return r.stopAmidFaults(w)
}

// stopAmidFaults lets the last flush fail, as another track may hold up ClickHouse. The audit shows that nothing was lost.
func (r *round) stopAmidFaults(w *worker) error {
	err := w.terminate(r.ctx)
	if errors.Is(err, errUnflushed) {
		r.note("%v", err)
		return nil
	}
	return err
}

func (r *round) loseAck(t turn) error {
	w, err := r.victim(t)
	if err != nil {
		return err
	}
	tables := []string{"packs", "checkpoints", "scores", "sketches", "rejections", "bitmaps", "tickets"}
	return w.proxy.loseAck(r.ctx, tables[t.nth%len(tables)], func() {})
}

// runSecondGroup has every partition counted by two workers at once.
func (r *round) runSecondGroup(turn) error {
	r.starting.Lock()
	w, err := r.startWorker(r.workerFlags("rival", true)...)
	if err == nil {
		err = w.awaitStart(r.ctx)
	}
	r.starting.Unlock()
	if err != nil {
		return err
	}
	for range 3 {
		if err := w.awaitWork(r.ctx); err != nil {
			return err
		}
	}
	return r.stopAmidFaults(w)
}
