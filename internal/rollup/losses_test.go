package rollup_test

import (
	"fmt"
	"testing"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestTheViewLossesHasWhatARollupSawAndIsGone(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	const losses = "SELECT metric, toDayOfMonth(day), lost, sealed, accepted FROM losses ORDER BY day, metric"
	s.FillDays(5)
	s.Seal(feb1 + 1)
	s.Expect(losses, "[]")

	// An erasure may take a day's last members, and that is no loss while it runs, after it, or after its rollup.
	var erasure rollup.Deletion
	s.Must(erasure.Extend(t.Context(), s.DB, []uint64{s.Stream("attendance").Metric, s.Stream("visitors").Metric}, []uint16{feb1 + 4}))
	s.RollUp(0)
	s.Lose("bitmaps", "day = '2024-02-05'")
	s.Lose("packs", "day = '2024-02-05'")
	s.Expect(losses, "[]")
	s.Must(erasure.End(t.Context(), s.DB))
	s.Expect(losses, "[]")
	s.RollUp(0)
	s.Expect(losses, "[]")

	s.Lose("rollups", "day = '2024-02-01' AND score > 0")
	s.Lose("sketches", "day = '2024-02-02'")
	s.Lose("bitmaps", "day = '2024-02-03'")
	s.Lose("packs", "day = '2024-02-03'")
	s.Lose("scores", "day = '2024-02-03' OR day = '2024-02-04' AND key = 'a'")
	const ofTotals = "[likes 1 rollup true false] [visitors 2 state false false] " +
		"[attendance 3 state false false] [likes 3 state false false] [visitors 3 state false false]"
	s.Expect(losses, "["+ofTotals+"]")

	// The job finds the loss of one key, and a later event that outweighs it does not make it good.
	s.RollUp(0)
	s.Write(s.Stream("likes"), aggregators.Scores, &kind.Total{Subject: kind.Subject{Day: feb1 + 3}, Score: 3, Position: 99})
	s.RollUp(0)
	s.Expect(losses, "["+ofTotals+" [likes 4 state false false]]")

	s.Must(rollup.AcceptLosses(t.Context(), s.DB, "likes"))
	s.Expect("SELECT uniqExact(day) FROM losses WHERE accepted", "[[3]]")
	s.Lose("scores", "day = '2024-02-05'")
	s.Define("visitors", "")
	s.Expect(losses, "[[likes 1 rollup true true] [attendance 3 state false false] [likes 3 state false true] "+
		"[likes 4 state false true] [likes 5 state false false]]")
}

// visit counts a busy page and a quiet one on each of March's first days.
func visit(s *inprocess.Site, days int) {
	var views []string
	for day := range days {
		for user := range 50 {
			page := map[bool]string{true: "/quiet", false: "/busy"}[user < 2]
			views = append(views, fmt.Sprintf(`{"type":"page_view","ts":"2024-03-0%d","user":%d,"page":%q}`, 1+day, user, page))
		}
	}
	s.Send(views...)
	s.Drain()
}

func TestALostSideAlarmsThroughRollupAndSeal(t *testing.T) {
	s := inprocess.New(t).With("audit.sample=1")
	visit(s, 5)
	s.Lose("sketches", "day = '2024-03-01' OR day = '2024-03-02' AND key = '/quiet'")
	s.Lose("bitmaps", "day = '2024-03-03' OR day = '2024-03-04' AND key = '/busy'")
	const alarms = "[[1  50 0 -1] [1 /busy 48 0 -1] [1 /quiet 2 0 -1] [2 /quiet 2 0 -1] " +
		"[3  0 50 1] [3 /busy 0 48 1] [3 /quiet 0 2 1] [4 /busy 0 48 1]]"
	s.Expect("SELECT toDayOfMonth(day), page, exact, approx, error FROM uv_error WHERE alarm ORDER BY ALL", alarms)
	s.Retain("2024-04-01")
	s.Expect("SELECT toDayOfMonth(day), page, exact, uv, error FROM rollup_uv WHERE alarm ORDER BY ALL", alarms)
	s.Expect("SELECT alarms, isFinite(rms_error + expected_rms + expected_share) FROM rollup_accuracy ORDER BY day",
		"[[3 1] [1 1] [3 1] [1 1] [0 1]]")
}

func TestAnEarlierRollupHidesNoLossAtTheSeal(t *testing.T) {
	s := inprocess.New(t).With("audit.sample=1")
	visit(s, 2)
	s.KeepingFrom("2024-04-01").RunJob(everyDay)
	for i := range 20 {
		s.Send(fmt.Sprintf(`{"type":"page_view","ts":"2024-03-0%d","user":%d,"page":"/busy"}`, 1+i%2, 50+i/2))
	}
	s.Drain()
	s.Lose("sketches", "day = '2024-03-01'")
	s.Lose("bitmaps", "day = '2024-03-02'")
	s.RunJob(everyDay)
	s.Contains(s.Logged(), "lost rows", "metric=visitors days=2")
	s.Exec("OPTIMIZE TABLE rollups FINAL")
	s.Expect("SELECT count() FROM bitmaps", "[[0]]")
	s.Expect("SELECT exact, uv FROM rollup_uv WHERE alarm AND page = '' ORDER BY day", "[[60 50] [50 60]]")
}

func TestARollupTellsOfRowsLostSinceTheLast(t *testing.T) {
	s := inprocess.New(t)
	s.Like(3)
	visit(s, 2)
	s.RunJob(everyDay)
	s.Lose("scores", "day = '2024-03-07' OR key = '/quiet' AND day = '2024-03-02'")
	s.RunJob(everyDay)
	s.Contains(s.Logged(), "lost rows", "metric=likes days=1 first=2024-03-07", "metric=views days=1 first=2024-03-02")
	s.Expect("SELECT sum(score) FROM metric_rollup(metric = 'likes') WHERE key = ''", "[[3]]")
}

func TestLostCellsAreLosses(t *testing.T) {
	s := inprocess.New(t).WithFile(`metrics: {views: {by: [plan]}, visitors: {every: 1h},
		users: {kind: bitmap, types: [page_view], member: user, every: 1h}, sizes: {kind: histogram, types: [page_view], amount: user}}`)
	visit(s, 2)
	s.Seal(feb1 + 30)
	const losses = "SELECT metric, toDayOfMonth(day), lost FROM losses ORDER BY ALL"
	s.Expect(losses, "[]")
	for _, table := range []string{"rollup_cells", "score_cells", "sketch_cells", "bitmap_cells", "histograms"} {
		s.Lose(table, "1")
	}
	s.Expect(losses, "[[sizes 1 rollup] [sizes 2 state] [users 1 rollup] [users 2 state] "+
		"[views 1 rollup] [views 2 state] [visitors 1 rollup] [visitors 2 state]]")
}
