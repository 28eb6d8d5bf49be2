package sinks

import (
	"bytes"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/test/testrig"
)

// With no source bound there is no Kafka to wait for, so these rollups seal at once.
func TestAClockThatIsAheadDeletesNothingEarly(t *testing.T) {
	r := newRig(t, testrig.ClickHouse(t))
	today := uint16(calendar.Of(time.Now().UTC()))
	for _, age := range []uint16{0, 20, 40} {
		r.write(r.streams["likes"], aggregators.Scores, &aggregators.Row{Day: today - age, Key: "a", Score: 1})
	}
	var log bytes.Buffer
	wrongToday := today + 400
	_, err := r.Rollup(t.Context(), RollupOptions{To: math.MaxUint16, Top: 3, Today: wrongToday, KeepFrom: wrongToday - 30,
		Log: slog.New(slog.NewTextHandler(&log, nil))})
	must(t, err)
	r.expect("SELECT count() FROM likes_daily", "[[2]]")
	r.expect("SELECT count(), countIf(final) FROM rollup_days", "[[3 1]]")
	r.expect("SELECT count() FROM rollup_days WHERE ended AND day >= toDate(now(), 'UTC')", "[[0]]")
	if !strings.Contains(log.String(), "clock is ahead") {
		t.Errorf("it said: %s", &log)
	}
}

func TestEachDayComesFromItsStateOrItsRollup(t *testing.T) {
	r := newRig(t, testrig.ClickHouse(t))
	const sealed, ended, today = feb1, feb1 + 1, feb1 + 2
	like := func(score int64) {
		for day := range uint16(3) {
			r.write(r.streams["likes"], aggregators.Scores, &aggregators.Row{Day: sealed + day, Key: "a", Score: score, Position: score})
		}
	}
	like(1)
	_, err := r.Rollup(t.Context(), RollupOptions{To: math.MaxUint16, Top: 3, Today: today, KeepFrom: ended})
	must(t, err)
	like(2) // late on every day
	r.expect("SELECT score FROM daily_scores(metric='likes', quick=false) ORDER BY day", "[[1] [2] [2]]")
	r.expect("SELECT score FROM daily_scores(metric='likes', quick=true) ORDER BY day", "[[1] [1] [2]]")
	r.expect("SELECT score FROM top_n("+february+", metric='likes', n=1)", "[[5]]")

	// A sealed day has no state to fall back on, so its rollup must be read even without its mark.
	testrig.Exec(t, r.dsn, "TRUNCATE TABLE rolled")
	r.expect("SELECT score FROM top_n("+february+", metric='likes', n=1)", "[[5]]")
}

func TestAQuickRowIsNeverHalfLiveAndHalfRolledUp(t *testing.T) {
	r := newRig(t, testrig.ClickHouse(t))
	view := func(total int64) {
		r.write(r.streams["views"], aggregators.Scores, &aggregators.Row{Day: feb1, Score: total, Position: total})
	}
	rollUp := func() {
		_, err := r.Rollup(t.Context(), RollupOptions{To: math.MaxUint16, Top: 3, Today: feb1 + 1})
		must(t, err)
	}
	view(1)
	rollUp() // of views alone, as after a rebuild of visitors
	view(2)
	r.write(r.streams["visitors"], aggregators.Sketches, &aggregators.Row{Day: feb1, Precision: 14, Codes: []uint32{1, 2}})
	r.expect("SELECT pv, uv FROM daily_uv(quick=true)", "[[2 2]]")
	rollUp()
	view(3)
	r.expect("SELECT pv, uv FROM daily_uv(quick=true)", "[[2 2]]")
	r.expect("SELECT pv, uv FROM daily_uv(quick=false)", "[[3 2]]")
}

func TestARollupTellsOfADefinitionThatItCannotRead(t *testing.T) {
	r := newRig(t, testrig.ClickHouse(t))
	must(t, r.Define(t.Context(), r.registry(), "odd", "not JSON"))
	var log bytes.Buffer
	_, err := r.Rollup(t.Context(), RollupOptions{To: math.MaxUint16, Log: slog.New(slog.NewTextHandler(&log, nil))})
	must(t, err)
	if !strings.Contains(log.String(), "metric=odd") {
		t.Errorf("it said: %s", &log)
	}
}
