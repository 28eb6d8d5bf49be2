package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/internal/testing/testrig"
	"github.com/headcount/headcount/internal/testing/testrig/recount"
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
	ledger  *ledger
	workers []*worker // of the main group; only their own track touches them
	archive archive
	// A worker that starts while the database is half dropped rightly refuses, so the two take turns.
	starting sync.Mutex
	// A database that is made again has forgotten its erasures, so those take turns too, and are repeated.
	erasing sync.Mutex
	erased  []string
}

// fault is one kind. Those of a track take turns, while the tracks overlap.
type fault struct {
	name   string
	track  string
	every  int // cycles; a JVM takes as long to start as all the other faults together
	inject func(*round, turn) error
}

// turn is one injection: how many of its kind came before, and its own source of chance.
type turn struct {
	*rand.Rand
	nth int
}

var kinds = []fault{
	{"worker killed", "workers", 1, (*round).killWorker},
	{"worker frozen", "workers", 1, (*round).freezeWorker},
	{"worker joined", "workers", 1, (*round).addWorker},
	{"worker left", "workers", 1, (*round).removeWorker},
	{"acknowledgement lost", "workers", 1, (*round).loseAck},
	{"database made again", "workers", 2, (*round).remakeDatabase},
	{"backup restored", "workers", 2, (*round).restoreBackup},
	{"rollups raced and killed", "rollups", 1, (*round).raceRollups},
	{"days closed and sealed", "rollups", 1, (*round).sealDays},
	{"metrics updated", "updates", 2, (*round).updateMetrics},
	{"users erased", "erasures", 1, (*round).eraseUsers},
	{"second group", "rival", 1, (*round).runSecondGroup},
	{"partition added", "kafka", 1, (*round).addPartition},
	{"leader moved", "kafka", 1, (*round).moveLeader},
	{"broker restarted", "kafka", 3, (*round).restartBroker},
	{"transaction aborted", "kafka", 1, (*round).abortTransaction},
	{"ClickHouse killed", "clickhouse", 1, (*round).killClickHouse},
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
	r.must(os.WriteFile(r.settings, []byte(dedupeSettings+recount.CellSettings), 0o600))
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
	injected := map[string]int{}
	for cycle := 0; faults > 0 && r.ctx.Err() == nil; cycle++ {
		var deck []fault
		for _, i := range random.Perm(len(kinds)) {
			if kind := kinds[i]; cycle%kind.every == 0 && faults > 0 {
				deck, faults = append(deck, kind), faults-1
				injected[kind.name]++
			}
		}
		r.play(deck, cycle, random, func() { f.due.Add(share) })
	}
	close(over)
	r.note("the faults are over, with %d events sent", f.sent.Load())
	feeding.Wait()
	r.note("the producers are done")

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
		t.Logf("%4d %s", injected[kind.name], kind.name)
	}
	events := r.ledger.events() - r.ledger.copies
	t.Logf("%d events: %v, and %d in committed transactions; %d were sent twice", events, f.shares,
		int64(events)-f.sent.Load(), r.ledger.copies)
	t.Logf("rows compared: %v", compared)
}

// play injects each fault of the deck, and returns when all are over or one has failed.
func (r *round) play(deck []fault, cycle int, random *rand.Rand, starting func()) {
	tracks := map[string][]func(){}
	for _, kind := range deck {
		turn := turn{rand.New(rand.NewPCG(random.Uint64(), 0)), cycle / kind.every}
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
