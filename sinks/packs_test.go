package sinks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

// A member may be in a row as schema version 3 wrote it, in a pack that is not sorted, and in one that is.
func TestAMemberCountsOnceHoweverItIsStored(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	member := func(i int) string {
		uuid := fmt.Sprintf("%08x-aaaa-4000-8000-000000000000", i/4)
		return []string{uuid, strings.ToUpper(uuid), fmt.Sprint("ünï ", i), fmt.Sprint(i)}[i%4]
	}
	store := func(day uint16, from, to int) {
		w := aggregators.NewWindows(&metric.Definition{Kind: "bitmap"}, 0, nil)
		for i := from; i < to; i++ {
			s.Must(w.Add(&metric.Event{Day: day, Member: []byte(member(i))}))
		}
		s.Must(w.Add(&metric.Event{Day: day, Member: []byte("00000000-0000-0000-0000-000000000000")}))
		s.Store(s.Stream("attendance"), w.Snapshot())
	}
	rows := []string{"('00000000-0000-0000-0000-000000000000', 0, 1)"} // as that release wrote them
	for i := range 3000 {
		if i%4 == 3 {
			rows = append(rows, fmt.Sprintf("('', %d, %d)", i/64, uint64(1)<<(i%64)))
		} else {
			rows = append(rows, fmt.Sprintf("('%s', 0, 1)", member(i)))
		}
	}
	s.Exec(fmt.Sprintf("INSERT INTO bitmaps (metric_id, day, name, word, bits) SELECT %d, '2024-02-01', * "+
		"FROM values('name String, word UInt64, bits UInt64', %s)", s.Stream("attendance").Metric, strings.Join(rows, ", ")))
	store(feb1, 2000, 4000)
	store(feb1, 2500, 9000)
	store(feb1+1, 1000, 10_000)
	s.Expect("SELECT countIf(bucket = 1024), uniqExact(bucket) FROM packs", "[[1 1025]]")

	const attendance, days = "metric = 'attendance', site = '', key = ''", ", from = '2024-02-01', to = '2024-02-02'"
	s.RollUp(0)
	for _, view := range []string{"attendance_daily", "rollup_attendance"} {
		s.Expect("SELECT users FROM "+view+" ORDER BY day", "[[9001] [9001]]")
	}
	s.Expect("SELECT members, new FROM member_growth("+attendance+days+") ORDER BY day", "[[9001 9001] [9001 1000]]")
	s.Expect("SELECT new, new_retained FROM member_retention("+attendance+days+", after = [1]) ORDER BY day", "[[9001 8001] [1000 0]]")
	s.Expect("SELECT count(), uniqExact(user), sum(days) FROM attendance_month(site = '', month = '2024-02-01')", "[[10001 10001 18002]]")
	s.Expect("SELECT count() FROM member_algebra(metric = 'attendance', site = '', op = 'intersection', "+
		"days = ['2024-02-01', '2024-02-02'], keys = ['', ''])", "[[8001]]")
	for first, want := range map[int]int{0: 1, 2800: 2, 3500: 2, 9500: 1} {
		for i := first; i < first+4; i++ {
			asked := attendance + ", member = '" + member(i) + "'"
			s.Expect("SELECT count() FROM member_days("+asked+")", fmt.Sprintf("[[%d]]", want))
			s.Expect("SELECT member, days FROM member_streaks("+asked+days+")", fmt.Sprintf("[[%s %d]]", member(i), want))
		}
	}
}
