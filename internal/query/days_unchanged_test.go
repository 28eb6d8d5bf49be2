package query_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

// The rollups here are made by hand to say that they were read: each counts 1,000,000 members where the packs have 102,400.
func TestOnlyAnUnchangedLargeDayComesFromItsRollup(t *testing.T) {
	const feb1 = inprocess.Feb1
	s := inprocess.New(t).DefineDefaults()
	attendance := s.Stream("attendance").Metric
	s.Exec(fmt.Sprintf(`INSERT INTO packs (metric_id, day, bucket, names)
		SELECT arrayJoin([%d, %d]), toDate(%d + arrayJoin(range(5))), number, arrayMap(n -> toString(n), range(100)) FROM numbers(1024)`,
		attendance, s.Stream("visitors").Metric, feb1))
	s.RollUp(feb1 + 9)
	s.Exec("INSERT INTO rollups SELECT * REPLACE (1000000 AS members, 1000000 AS mass) FROM rollups")
	s.Exec("INSERT INTO rolled SELECT * REPLACE (1000000 AS mass) FROM rolled")

	s.Count("attendance", metric.Definition{Kind: "bitmap"}, feb1+1, "late")
	s.Count("visitors", metric.Definition{Kind: "hll", Precision: 14}, feb1+1, "late")
	s.Lose("rollups", "day = '2024-02-03'")
	s.Lose("packs", "day = '2024-02-04' AND bucket = 0")
	s.Must(new(rollup.Deletion).Extend(t.Context(), s.DB, []uint64{attendance}, []uint16{feb1 + 4}))

	const users, exact = "[[1000000] [102401] [102400] [102300] [102400]]", "[[1000000] [102401] [102400] [102300] [1000000]]"
	s.Expect("SELECT users FROM attendance_daily WHERE place = '' ORDER BY day", users)
	s.Expect("SELECT members FROM daily_members(metric = 'attendance', quick = false) WHERE key = '' ORDER BY day", users)
	s.Expect("SELECT exact FROM uv_error WHERE page = '' ORDER BY day", exact)

	db, err := query.Open(s.Config().ClickHouse)
	s.Must(err)
	defer db.Close()
	for _, q := range query.All {
		want, asked := map[string][2]string{"attendance": {"users", users}, "error-of-totals": {"exact", exact}}[q.Name]
		if !asked {
			continue
		}
		request := query.Request{Days: calendar.Choice{Month: "2024-02"}, Config: s.Config()}
		answer, err := query.NewService(db, time.Second, 1<<20).Ask(t.Context(), q, request, "")
		s.Must(err)
		var got [][]any
		for _, cell := range answer.Column(want[0]) {
			got = append(got, []any{cell})
		}
		if fmt.Sprint(got) != want[1] {
			t.Errorf("%s has %v, want %s", q.Name, got, want[1])
		}
	}
}
