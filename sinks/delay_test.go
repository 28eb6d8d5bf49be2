package sinks

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/test/testrig"
)

// script is a delay that runs one step of a test each time.
type script struct {
	steps  []func()
	delays int
}

func (s *script) pass(ctx context.Context) error {
	s.delays++
	if s.delays <= len(s.steps) {
		s.steps[s.delays-1]()
	}
	return ctx.Err()
}

// during fails the test unless there are as many delays as steps.
func (r *rig) during(steps ...func()) {
	s := &script{steps: steps}
	r.delay = s
	r.t.Cleanup(func() {
		if s.delays != len(steps) {
			r.t.Errorf("%d delays, want %d", s.delays, len(steps))
		}
	})
}

// scoredRig has one row in scores for each of views and likes. Its deletions are done when they return.
func scoredRig(t *testing.T) *rig {
	r := newRig(t, testrig.ClickHouse(t)+"?mutations_sync=1")
	for _, metric := range []string{"views", "likes"} {
		r.write(r.streams[metric], aggregators.Scores, &aggregators.Row{Day: feb1, Key: "a", Score: 1})
	}
	return r
}

func (r *rig) drop(metric string) { must(r.t, r.Define(r.t.Context(), r.registry(), metric, "")) }

func (r *rig) expectScores(rows int) {
	r.t.Helper()
	r.expect("SELECT count() FROM scores", fmt.Sprintf("[[%d]]", rows))
}

func TestRowsThatGoOutOfViewDuringADelayGetAWholeOne(t *testing.T) {
	r := scoredRig(t)
	r.during(func() { r.drop("views") }, func() { r.expectScores(2) })
	must(t, r.Purge(t.Context())) // which has nothing to wait for
	r.drop("likes")
	must(t, r.Purge(t.Context()))
	r.expectScores(0)
}

func TestAPurgeSparesRowsThatARestoreBringsBackIntoView(t *testing.T) {
	r := scoredRig(t)
	undrop := func() { testrig.Exec(t, r.dsn, "ALTER TABLE registry DELETE WHERE kind = 'metric' AND body = ''") }
	r.during(undrop, func() {})
	r.drop("likes")
	must(t, r.Purge(t.Context()))
	r.expectScores(2)
}

func TestSealedRowsStayUntilADelayHasPassed(t *testing.T) {
	r := scoredRig(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r.during(interrupt, func() {
		r.expect("SELECT count() FROM likes_daily", "[[0]]")
		r.expectScores(2)
	})
	o := RollupOptions{To: math.MaxUint16, Top: 3, Today: feb1 + 1, KeepFrom: feb1 + 1}
	if _, err := r.Rollup(ctx, o); !errors.Is(err, context.Canceled) {
		t.Fatalf("the interrupted rollup returned %v", err)
	}
	for range 2 { // the second has nothing to wait for
		_, err := r.Rollup(t.Context(), o)
		must(t, err)
		r.expectScores(0)
	}
}

func TestARollupLeavesTheDaysThatARivalSealsDuringItsDelay(t *testing.T) {
	r := scoredRig(t)
	r.write(r.streams["likes"], aggregators.Scores, &aggregators.Row{Day: feb1 + 1, Key: "a", Score: 1})
	keepFrom := func(day uint16) RollupOptions {
		return RollupOptions{To: math.MaxUint16, Top: 3, Today: feb1 + 2, KeepFrom: day}
	}
	rivals, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	rival := func() { _, _ = r.Rollup(rivals, keepFrom(feb1+2)) }
	r.during(rival, func() {}, interrupt) // the rival finishes with the first seal before it makes its own
	_, err := r.Rollup(t.Context(), keepFrom(feb1+1))
	must(t, err)
	r.expect("SELECT count() FROM likes_daily", "[[0]]")
	r.expectScores(1)
}
