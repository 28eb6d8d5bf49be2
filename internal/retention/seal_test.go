package retention_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retention"
	"github.com/headcount/headcount/sinks"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestMain(m *testing.M) { testrig.Main(m) }

const feb1 = inprocess.Feb1

func TestAClockThatIsAheadDeletesNothingEarly(t *testing.T) {
	s, ctx := inprocess.New(t).DefineDefaults(), t.Context()
	today := uint16(calendar.Of(time.Now().UTC()))
	for _, age := range []uint16{0, 20, 40} {
		s.Score("likes", today-age, "a", 1)
	}
	job, cfg := s.Begin(today+400), s.With("retention.days=30").Config()
	s.Must(retention.Run(ctx, job, cfg))
	store := retention.StoreOf(job)
	state, err := store.State(ctx)
	s.Must(err)
	s.Must(store.Close(ctx, state.Request.Before))
	s.Must(retention.Run(ctx, job, cfg))
	s.Must(job.RollUpOpen(ctx, calendar.Always))
	s.Expect("SELECT count() FROM likes_daily", "[[2]]")
	s.Expect("SELECT count(), countIf(final) FROM rollup_days", "[[3 1]]")
	s.Expect("SELECT count() FROM rollup_days WHERE ended AND day >= toDate(now(), 'UTC')", "[[0]]")
	s.Contains(s.Logged(), "clock is ahead")
}

func TestEachDayComesFromItsStateOrItsRollup(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	const sealed, ended, today = feb1, feb1 + 1, feb1 + 2
	like := func(score int64) {
		for day := range uint16(3) {
			s.Score("likes", sealed+day, "a", score)
		}
	}
	like(1)
	s.Must(s.TrySeal(t.Context(), ended, today))
	like(2) // late on every day
	s.Expect("SELECT score FROM daily_scores(metric='likes', quick=false) ORDER BY day", "[[1] [2] [2]]")
	s.Expect("SELECT score FROM daily_scores(metric='likes', quick=true) ORDER BY day", "[[1] [1] [2]]")
	const top = "SELECT score FROM top_n(site='', from='2024-02-01', to='2024-02-29', metric='likes', n=1)"
	s.Expect(top, "[[5]]")

	// A sealed day has no state to fall back on, so its rollup must be read even without its mark.
	s.Exec("TRUNCATE TABLE rolled")
	s.Expect(top, "[[5]]")
}

func TestAWhollySealedMonthIsDroppedNotRewritten(t *testing.T) {
	s := inprocess.Own(t).DefineDefaults()
	for _, day := range []uint16{feb1 - 1, feb1, feb1 + 1} {
		s.Score("likes", day, "a", 1)
	}
	const mutations = "SELECT count() > 0 FROM system.mutations WHERE database = currentDatabase()"
	for _, step := range []struct {
		keepFrom        uint16
		days, rewritten string
	}{{feb1, "[[2]]", "[[0]]"}, {feb1 + 1, "[[1]]", "[[1]]"}} {
		s.Seal(step.keepFrom)
		s.Expect("SELECT uniqExact(day) FROM scores", step.days)
		s.Expect(mutations, step.rewritten)
	}
	s.Expect("SELECT count() FROM metric_rollup(metric = 'likes') WHERE key = 'a'", "[[3]]")
}

// The database may go between a job's last look and its write, so the write itself must fail.
func TestNoStepIsTakenUnderALostTicket(t *testing.T) {
	s, ctx := inprocess.New(t).DefineDefaults(), t.Context()
	s.Score("likes", feb1, "a", 1)
	job := s.Begin(feb1 + 1)
	held := job.Ticket
	for name, lost := range map[string]sinks.Ticket{
		"another database's": {ID: held.ID + 1}, "renewed since the backup": {ID: held.ID, Sequence: 1},
		"past the checkpoints": {ID: held.ID, Last: sinks.Checkpoint{Stream: s.Stream("likes"), Position: 6}},
	} {
		job.Ticket = lost
		stale := retention.StoreOf(job)
		for write, err := range map[string]error{
			"close": stale.Close(ctx, retention.Days{registry.All: feb1 + 1}),
			"seal":  stale.Seal(ctx, retention.Days{registry.All: feb1 + 1}),
			"mark":  stale.RollUp(ctx, nil, retention.Days{registry.All: math.MaxUint16}),
		} {
			if !errors.Is(err, sinks.ErrLost) {
				t.Errorf("a %s under a ticket that is %s: %v", write, name, err)
			}
		}
		s.Must(retention.DeleteMonthUnsealed(ctx, s.DB, 202402))
	}
	s.Expect("SELECT count() FROM rolled", "[[0]]")
	s.Expect("SELECT count() FROM likes_daily", "[[1]]")
}

const countScores = "SELECT count() FROM scores"

// scored has one row in scores for each of views and likes. Its deletions are done when they return.
func scored(t *testing.T) *inprocess.Site {
	s := inprocess.On(t, inprocess.New(t).DSN+"?mutations_sync=1").DefineDefaults()
	s.Score("views", feb1, "a", 1)
	s.Score("likes", feb1, "a", 1)
	return s
}

func TestSealedRowsStayUntilADelayHasPassed(t *testing.T) {
	s := scored(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	s.During(interrupt, func() {
		s.Expect("SELECT count() FROM likes_daily", "[[0]]")
		s.Expect(countScores, "[[2]]")
	})
	if err := s.TrySeal(ctx, feb1+1, feb1+1); !errors.Is(err, context.Canceled) {
		t.Fatalf("the interrupted rollup returned %v", err)
	}
	for range 2 { // the second has nothing to wait for
		s.Seal(feb1 + 1)
		s.Expect(countScores, "[[0]]")
	}
}

func TestARollupLeavesTheDaysThatARivalSealsDuringItsDelay(t *testing.T) {
	s := scored(t)
	s.Score("likes", feb1+1, "a", 1)
	rivals, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	s.During(func() { _ = s.TrySeal(rivals, feb1+2, feb1+2) }, interrupt)
	s.Seal(feb1 + 1)
	s.Expect("SELECT count() FROM likes_daily", "[[0]]")
	s.Expect(countScores, "[[1]]")
}
