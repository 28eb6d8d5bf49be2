package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

const (
	group = "headcount"
	// A cycle adds one worker and removes one, so each always has a peer.
	firstWorkers      = 3
	days, users, keys = 10, 50_000, 1000
)

// round is the state that the faults act on.
type round struct {
	*rig
	ledger          *ledger
	workers         []*worker // of the main group; only their own track touches them
	archive         archive
	addedPartitions atomic.Int64
	// A worker that starts while the database is half dropped rightly refuses, so the two take turns.
	starting sync.Mutex
	// A database that is made again has forgotten its erasures, so those take turns too, and are repeated.
	erasing sync.Mutex
	erased  []string
}

func TestLongRound(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	seed, faults := *seedFlag, max(*faultsFlag, len(kinds))
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("-kafka %s -partitions %d -faults %d -events %d -seed %d", *kafkaFlag, *partitionsFlag, faults, *eventsFlag, seed)
	r := &round{rig: newRig(t, 2, *partitionsFlag), ledger: newLedger()}
	f := &feed{ledger: r.ledger, events: recount.NewEvents(seed, days, users, keys), producers: r.producers(), shares: map[string]int{}}
	f.events.Countries, r.settings = true, filepath.Join(t.TempDir(), "cells.yaml")
	r.must(os.WriteFile(r.settings, []byte(dedupeSettings+recount.CellSettings+returnSettings), 0o600))
	random := rand.New(rand.NewPCG(seed, 1))
	f.retrier = r.retrier(rand.New(rand.NewPCG(seed, 2)))
	for i := range firstWorkers {
		r.must(r.hire(i%2 == 0))
	}
	r.must(r.kafka.awaitMembers(r.ctx, firstWorkers))
	f.sendBallast()

	var feeding sync.WaitGroup
	over := make(chan struct{})
	feeding.Go(func() {
		if err := f.run(r.ctx, over); err != nil {
			r.fail(err)
		}
	})
	share := int64((*eventsFlag + faults - 1) / faults)
	dealt := tally{}
	for cycle := 0; faults > 0 && r.ctx.Err() == nil; cycle++ {
		deck := dealt.deal(cycle, faults, random)
		faults -= len(deck)
		r.play(deck, cycle, func() { f.due.Add(share) })
	}
	close(over)
	r.note("the faults are over, with %d events sent", f.sent.Load())
	feeding.Wait()
	r.note("the producers are done")

	r.must(r.awaitStarts())
	r.must(r.awaitEnd())
	r.note("the workers have reached the end")
	r.must(r.awaitSeal()) // again, as the database may be younger than the last seal
	for _, w := range r.workers {
		r.must(w.terminate(r.ctx))
	}
	r.run("run", "--drain")
	r.run("rollup")
	r.auditErasures()
	r.auditRollups()
	compared := r.audit(r.ledger)
	compared["breakdowns"] = r.ledger.recount.CheckCells(t, r.house.DSN(database))
	for _, kind := range kinds {
		t.Logf("%4d %s", dealt[kind.name], kind.name)
	}
	events := r.ledger.events() - r.ledger.copies
	t.Logf("%d events: %v, and %d in committed transactions; %d were sent twice", events, f.shares,
		int64(events)-f.sent.Load(), r.ledger.copies)
	t.Logf("rows compared: %v", compared)
}

// play injects each fault of the deck, and returns when all are over or one has failed.
func (r *round) play(deck []turn, cycle int, starting func()) {
	tracks := map[string][]func(){}
	for _, turn := range deck {
		kind := turn.kind
		tracks[kind.track] = append(tracks[kind.track], func() {
			if kind.track != "workers" {
				// That track is the longest, and the others should not all strike at its start.
				retry.Sleep(r.ctx, time.Duration(turn.IntN(2000))*time.Millisecond)
			}
			starting()
			err := r.awaitProgress()
			began := time.Now()
			if err == nil {
				err = kind.inject(r, turn)
			}
			if err != nil {
				r.fail(fmt.Errorf("cycle %d, %s: %w", cycle, kind.name, err))
				return
			}
			r.note("cycle %d: %s, in %.1fs", cycle, kind.name, time.Since(began).Seconds())
		})
	}
	var running sync.WaitGroup
	for _, steps := range tracks {
		running.Go(func() {
			for _, step := range steps {
				if r.ctx.Err() == nil {
					step()
				}
			}
		})
	}
	running.Wait()
}

// awaitProgress comes before each fault, which would prove little if it hit workers that were all waiting.
func (r *round) awaitProgress() error {
	return awaitRise(r.ctx, "a new checkpoint", func(ctx context.Context) (sum float64, err error) {
		err = r.db.QueryRow(ctx, "SELECT toFloat64(sum(position)) FROM checkpoints FINAL").Scan(&sum)
		return sum, err
	})
}
