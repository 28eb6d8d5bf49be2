package sinks

import (
	"math"
	"testing"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/test/testrig"
)

// count adds one event for each member, on the key "a" of a metric with some definition.
func (r *rig) count(metric string, m metric.Definition, day uint16, members ...string) {
	r.t.Helper()
	w := aggregators.NewWindows(&m, 0, nil)
	for _, member := range members {
		must(r.t, w.Add(&metric.Event{Day: day, Key: []byte("a"), Member: []byte(member)}))
	}
	must(r.t, r.WriteRows(r.t.Context(), []Change{{r.streams[metric], w.Snapshot()}}))
}

// fillDays gives likes, visitors and attendance the members 1 and ann on each of February's first days.
func (r *rig) fillDays(days uint16) {
	for day := range days {
		r.count("visitors", metric.Definition{Kind: "hll", Precision: 14}, feb1+day, "1", "ann")
		r.count("attendance", metric.Definition{Kind: "bitmap"}, feb1+day, "1", "ann")
		r.write(r.streams["likes"], aggregators.Scores,
			&aggregators.Row{Day: feb1 + day, Score: 2, Position: 2}, &aggregators.Row{Day: feb1 + day, Key: "a", Score: 2, Position: 2})
	}
}

func (r *rig) sealBefore(day uint16) {
	r.t.Helper()
	_, err := r.Rollup(r.t.Context(), RollupOptions{To: math.MaxUint16, Top: 3, Today: feb1 + 40, KeepFrom: day})
	must(r.t, err)
}

func (r *rig) lose(table, rows string) {
	r.t.Helper()
	testrig.Exec(r.t, r.dsn, "ALTER TABLE "+table+" DELETE WHERE "+rows+" SETTINGS mutations_sync = 1")
}

func TestTheViewLossesHasWhatARollupSawAndIsGone(t *testing.T) {
	r := newRig(t, testrig.ClickHouse(t))
	const losses = "SELECT metric, toDayOfMonth(day), lost, sealed, accepted FROM losses ORDER BY day, metric"
	r.fillDays(5)
	r.sealBefore(feb1 + 1)
	r.expect(losses, "[]")

	// An erasure may take a day's last members, and that is no loss while it runs, after it, or after its rollup.
	must(t, r.setDeleting(t.Context(), true))
	r.rollUp()
	r.lose("bitmaps", "day = '2024-02-05'")
	r.lose("packs", "day = '2024-02-05'")
	r.expect(losses, "[]")
	must(t, r.setDeleting(t.Context(), false))
	r.expect(losses, "[]")
	r.rollUp()
	r.expect(losses, "[]")

	r.lose("rollups", "day = '2024-02-01' AND score > 0")
	r.lose("sketches", "day = '2024-02-02'")
	r.lose("bitmaps", "day = '2024-02-03'")
	r.lose("packs", "day = '2024-02-03'")
	r.lose("scores", "day = '2024-02-03' OR day = '2024-02-04' AND key = 'a'")
	const ofTotals = "[likes 1 rollup true false] [visitors 2 state false false] " +
		"[attendance 3 state false false] [likes 3 state false false] [visitors 3 state false false]"
	r.expect(losses, "["+ofTotals+"]")

	// The job finds the loss of one key, and a later event that outweighs it does not make it good.
	r.rollUp()
	r.write(r.streams["likes"], aggregators.Scores, &aggregators.Row{Day: feb1 + 3, Score: 3, Position: 99})
	r.rollUp()
	r.expect(losses, "["+ofTotals+" [likes 4 state false false]]")

	days, err := r.AcceptLosses(t.Context(), "likes")
	must(t, err)
	if days != 3 {
		t.Errorf("%d days were accepted, want 3", days)
	}
	r.lose("scores", "day = '2024-02-05'")
	must(t, r.Define(t.Context(), r.registry(), "visitors", ""))
	r.expect(losses, "[[likes 1 rollup true true] [attendance 3 state false false] [likes 3 state false true] "+
		"[likes 4 state false true] [likes 5 state false false]]")
}
