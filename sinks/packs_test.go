package sinks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/test/testrig"
)

// A member may be in a row as schema version 3 wrote it, in a pack that is not sorted, and in one that is.
func TestAMemberCountsOnceHoweverItIsStored(t *testing.T) {
	r := newRig(t, testrig.ClickHouse(t))
	member := func(i int) string {
		uuid := fmt.Sprintf("%08x-aaaa-4000-8000-000000000000", i/4)
		return []string{uuid, strings.ToUpper(uuid), fmt.Sprint("ünï ", i), fmt.Sprint(i)}[i%4]
	}
	store := func(day uint16, from, to int, snapshot func(*aggregators.Windows) []aggregators.Rows) {
		w := aggregators.NewWindows(&metric.Definition{Kind: "bitmap"}, 0, nil)
		for i := from; i < to; i++ {
			must(t, w.Add(&metric.Event{Day: day, Member: []byte(member(i))}))
		}
		must(t, w.Add(&metric.Event{Day: day, Member: []byte("00000000-0000-0000-0000-000000000000")}))
		must(t, r.WriteRows(t.Context(), []Change{{r.streams["attendance"], snapshot(w)}}))
	}
	store(feb1, 0, 3000, (*aggregators.Windows).Cut) //nolint:staticcheck // it writes as that release did
	store(feb1, 2000, 4000, (*aggregators.Windows).Snapshot)
	store(feb1, 2500, 9000, (*aggregators.Windows).Snapshot)
	store(feb1+1, 1000, 10_000, (*aggregators.Windows).Snapshot)
	r.expect("SELECT countIf(bucket = 1024), uniqExact(bucket) FROM packs", "[[1 1025]]")

	const attendance, days = "metric = 'attendance', site = '', key = ''", ", from = '2024-02-01', to = '2024-02-02'"
	r.rollUp()
	for _, view := range []string{"attendance_daily", "rollup_attendance"} {
		r.expect("SELECT users FROM "+view+" ORDER BY day", "[[9001] [9001]]")
	}
	r.expect("SELECT members, new FROM member_growth("+attendance+days+") ORDER BY day", "[[9001 9001] [9001 1000]]")
	r.expect("SELECT new, new_retained FROM member_retention("+attendance+days+", after = [1]) ORDER BY day", "[[9001 8001] [1000 0]]")
	r.expect("SELECT count(), uniqExact(user), sum(days) FROM attendance_month(site = '', month = '2024-02-01')", "[[10001 10001 18002]]")
	r.expect("SELECT count() FROM member_algebra(metric = 'attendance', site = '', op = 'intersection', "+
		"days = ['2024-02-01', '2024-02-02'], keys = ['', ''])", "[[8001]]")
	for first, want := range map[int]int{0: 1, 2800: 2, 3500: 2, 9500: 1} {
		for i := first; i < first+4; i++ {
			asked := attendance + ", member = '" + member(i) + "'"
			r.expect("SELECT count() FROM member_days("+asked+")", fmt.Sprintf("[[%d]]", want))
			r.expect("SELECT member, days FROM member_streaks("+asked+days+")", fmt.Sprintf("[[%s %d]]", member(i), want))
		}
	}
}

func TestAWhollySealedMonthIsDroppedNotRewritten(t *testing.T) {
	r := newRig(t, testrig.ClickHouse(t))
	for _, day := range []uint16{feb1 - 1, feb1, feb1 + 1} {
		r.write(r.streams["likes"], aggregators.Scores, &aggregators.Row{Day: day, Key: "a", Score: 1})
	}
	const mutations = "SELECT count() > 0 FROM system.mutations WHERE database = currentDatabase()"
	for _, step := range []struct {
		keepFrom        uint16
		days, rewritten string
	}{{feb1, "[[2]]", "[[0]]"}, {feb1 + 1, "[[1]]", "[[1]]"}} {
		_, err := r.Rollup(t.Context(), RollupOptions{To: feb1 + 9, Today: feb1 + 9, KeepFrom: step.keepFrom})
		must(t, err)
		r.expect("SELECT uniqExact(day) FROM scores", step.days)
		r.expect(mutations, step.rewritten)
	}
	r.expect("SELECT count() FROM metric_rollup(metric = 'likes') WHERE key = 'a'", "[[3]]")
}
