package sinks

import (
	"bytes"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/testing/testrig"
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
