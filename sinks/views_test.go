package sinks_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

const feb1 = inprocess.Feb1

const february = "site='', from='2024-02-01', to='2024-02-29'"

var contract = map[string]string{
	"uv_daily":                             "site day page pv uv",
	"uv_range(" + february + ", pages=[])": "uv",
	"uv_error":                             "site day page exact approx error within_bound alarm",
	"likes_daily":                          "site day item score",
	"top_n(" + february + ", metric='likes', n=9)": "rank key score",
	"attendance_daily": "site day place users",
	"attendance_month(site='', month='2024-02-01')": "user days first_day longest_streak full_month",
	"followers": "site target user", "online_users": "site user", "comments": "site item id ts user text",
	"rollup_uv": "site day page pv uv", "rollup_attendance": "site day place users", "rollup_top": "metric site day rank key score",
	"dead_letters": "topic partition offset reason payload",
}

func TestViewColumns(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	for view, want := range contract {
		rows, err := s.DB.Conn().Query(t.Context(), "SELECT * FROM "+view)
		s.Must(err)
		// Columns may be added at the end.
		if got := strings.Join(rows.Columns(), " "); !strings.HasPrefix(got+" ", want+" ") {
			t.Errorf("%s has %s, want %s", view, got, want)
		}
		s.Must(rows.Close())
	}
}

func TestSQLEstimatorEqualsGo(t *testing.T) {
	for _, p := range []int{14, 18} {
		t.Run(strconv.Itoa(p), func(t *testing.T) {
			s := inprocess.New(t).DefineDefaults()
			s.Expect("SELECT uv FROM uv_range("+february+", pages=[])", "[[0]]")

			w := aggregators.NewWindows(&metric.Definition{Kind: "hll", Precision: p}, 0, nil)
			sketches := map[[2]int]*aggregators.HLL{} // by day and page
			var daily [][]any
			for i, size := 0, 1; size < 1_200_000; i, size = i+1, size*3/2+1 {
				day, page := i/10, i%10
				h, _ := aggregators.NewHLL(p)
				e := metric.Event{Day: uint16(feb1 + day), Key: []byte(strconv.Itoa(page))}
				for n := range size {
					e.Member = strconv.AppendInt(e.Member[:0], int64(size/2+n), 10) // overlaps the last page's
					h.Add(e.Member)
					s.Must(w.Add(&e))
				}
				sketches[[2]int{day, page}], daily = h, append(daily, []any{page, h.Estimate()})
			}
			s.Store(s.Stream("visitors"), w.Snapshot())
			s.Expect("SELECT page, uv FROM uv_daily WHERE page != '' ORDER BY day, page", fmt.Sprint(daily))
			s.Expect("SELECT count(), countIf(alarm) FROM uv_error WHERE page = ''", "[[4 0]]")

			for _, c := range []struct {
				from, to int
				pages    string
			}{{0, 0, ""}, {0, 3, ""}, {1, 2, "'1','8','9'"}, {0, 2, "'3'"}, {9, 9, ""}, {0, 3, "'none'"}} {
				union, _ := aggregators.NewHLL(p)
				for at, h := range sketches {
					if at[0] >= c.from && at[0] <= c.to && (c.pages == "" || strings.Contains(c.pages, strconv.Itoa(at[1]))) {
						s.Must(union.Merge(h))
					}
				}
				s.Expect(fmt.Sprintf("SELECT uv FROM uv_range(site='', from='2024-02-%02d', to='2024-02-%02d', pages=[%s])", c.from+1,
					c.to+1, c.pages),
					fmt.Sprintf("[[%d]]", union.Estimate()))
			}
		})
	}
}

// No findable member reaches the highest rank, so the answers come from Ertl's formula.
func TestSQLEstimatorAtTheHighestRank(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	write := func(page string, p, registers int, rank func(register int) int) string {
		row := hll.Row{Subject: kind.Subject{Key: page}, Precision: uint8(p)}
		for i := range registers {
			for level := range rank(i) {
				row.Codes = append(row.Codes, uint32(level<<p|i))
			}
		}
		s.Write(s.Stream("visitors"), hll.Sketches.Table, &row)
		return "SELECT uv FROM uv_daily WHERE page = '" + page + "'"
	}
	s.Expect(write("14", 14, 3, func(int) int { return 51 }), "[[3]]")
	s.Expect(write("18", 18, 3, func(int) int { return 47 }), "[[3]]")
	s.Expect(write("saturated", 14, 1<<14, func(int) int { return 51 }), "[[9000000000000000000]]")

	const m = 1 << 14
	x, tau := 15.0/16, 1.0/16
	for weight := 0.5; weight > 0; weight /= 2 {
		x = math.Sqrt(x)
		tau -= (1 - x) * (1 - x) * weight
	}
	want := m / (2 * math.Ln2) / (tau/3/(1<<50) + 15.0/16/(1<<48))
	var got uint64
	s.Must(s.DB.Conn().QueryRow(t.Context(), write("tau", 14, m, func(i int) int { return 48 + 3*(i%16/15) })).Scan(&got))
	if math.Abs(float64(got)/want-1) > 1e-9 {
		t.Errorf("got %d, want %.0f", got, want)
	}
}

func TestTopN(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	likes, other := s.Stream("likes"), s.Stream("likes")
	other.Partition = 1
	for key, score := range map[string]int64{"": 99, "10": 2, "9": 2, "B": 2, "a": 2, "é": 2, "zero": 0, "minus": -1, "sum": 1} {
		s.Write(likes, aggregators.Scores, &kind.Total{Subject: kind.Subject{Day: feb1, Key: key}, Score: score})
	}
	s.Write(other, aggregators.Scores, &kind.Total{Subject: kind.Subject{Day: feb1, Key: "sum"}, Score: 1},
		&kind.Total{Subject: kind.Subject{Day: feb1 + 28, Key: "sum"}, Score: 1},
		&kind.Total{Subject: kind.Subject{Day: feb1 + 29, Key: "march"}, Score: 9},
		&kind.Total{Subject: kind.Subject{Day: feb1, Site: "x", Key: "elsewhere"}, Score: 9})
	top := "SELECT * FROM top_n(metric='likes', " + february
	s.Expect(top+", n=99)", "[[1 sum 3] [2 é 2] [3 a 2] [4 B 2] [5 9 2] [6 10 2]]")
	s.Expect(top+", n=3)", "[[1 sum 3] [2 é 2] [3 a 2]]")

	s.Define("likes", "")
	s.Expect(top+", n=3)", "[]")
}

func TestAttendanceMonth(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	var always []int
	for day := range 60 {
		always = append(always, day+1)
	}
	w := aggregators.NewWindows(&metric.Definition{Kind: "bitmap"}, 0, nil)
	for user, days := range map[string][]int{
		"0": always, "007": {0, 3, 4, 6, 7, 8, 30}, "7": {29}, "63": {9, 10, 60}, "18446744073709551615": {1, 29},
	} {
		for _, day := range days {
			s.Must(w.Add(&metric.Event{Day: uint16(feb1 - 1 + day), Key: []byte("gym"), Member: []byte(user)}))
		}
	}
	s.Store(s.Stream("attendance"), w.Snapshot())
	s.Expect("SELECT * FROM attendance_month(site='', month='2024-02-01') ORDER BY user",
		"[[0 29 1 29 true] [007 5 3 3 false] [18446744073709551615 2 1 1 false] [63 2 9 2 false] [7 1 29 1 false]]")
	s.Expect("SELECT * FROM attendance_month(site='', month='2024-03-01') ORDER BY user",
		"[[0 31 1 31 true] [007 1 1 1 false] [63 1 31 1 false]]")
	s.Expect("SELECT place, users FROM attendance_daily WHERE day = '2024-02-29' ORDER BY place", "[[ 3] [gym 3]]")
}

func TestFiltersReachThePrimaryKey(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	const days, pages = 5, 20_000
	var totals, sketches []kind.Row
	for i := range days * pages {
		about := kind.Subject{Day: uint16(feb1 + i/pages), Key: strconv.Itoa(i % pages)}
		totals = append(totals, &kind.Total{Subject: about, Score: 2})
		sketches = append(sketches, &hll.Row{Subject: about, Precision: 14, Codes: []uint32{1}})
	}
	s.Write(s.Stream("views"), aggregators.Scores, totals...)
	s.Write(s.Stream("visitors"), hll.Sketches.Table, sketches...)

	var read atomic.Uint64
	ctx := clickhouse.Context(t.Context(), clickhouse.WithProgress(func(p *clickhouse.Progress) { read.Add(p.Rows) }))
	var got []struct {
		PV uint64 `ch:"pv"`
		UV uint64 `ch:"uv"`
	}
	s.Must(s.DB.Conn().Select(ctx, &got, "SELECT pv, uv FROM uv_daily WHERE day = '2024-02-03' AND page = '5000'"))
	if n := read.Load(); fmt.Sprint(got) != "[{2 1}]" || n == 0 || n > pages/2 {
		t.Errorf("got %v after reading %d of %d rows", got, n, 2*len(totals))
	}
}
