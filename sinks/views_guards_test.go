package sinks_test

import (
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

// spelled lets a test write a day of February as D1, and a range as D1..D3.
var spelled = strings.NewReplacer("D1..", "from='2024-02-01', to=", "D2..", "from='2024-02-02', to=", "D3..", "from='2024-02-03', to=",
	"D1", "'2024-02-01'", "D2", "'2024-02-02'", "D3", "'2024-02-03'", "D4", "'2024-02-04'")

// answers holds each query, less its SELECT, against its rows, or against some words of its error.
func answers(s *inprocess.Site, cases [][2]string) {
	s.T.Helper()
	for _, c := range cases {
		sql, want := "SELECT "+spelled.Replace(c[0]), c[1]
		if strings.HasPrefix(want, "[") {
			s.Expect(sql, want)
			continue
		}
		if message := testrig.Failure(s.T, s.DSN, sql); !strings.Contains(message, want) {
			s.T.Errorf("%s\n got %.400s\nwant an error with %q", sql, message, want)
		}
	}
}

func TestNoViewLeavesOutASealedDayInSilence(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	s.FillDays(4)
	s.Seal(feb1 + 2)
	s.Lose("rollup_cells", "day = '2024-02-01'") // as schema version 3 sealed it
	const (
		sealed            = "retention has sealed"
		visitors, present = "(metric='visitors', site='', ", "(metric='attendance', site='', "
		likes             = "score FROM breakdown_scores(metric='likes', site='', D1..D4, by=[], filter="
	)
	answers(s, [][2]string{
		{"* FROM uv_range(site='', D2..D4, pages=['a'])", sealed},
		{"* FROM uv_range(site='', D3..D4, pages=['a'])", "[[2]]"},
		{"* FROM uv_range(site='', D1..D4, pages=['b'])", "[[0]]"},
		{"* FROM uv_range(site='', D2..D2, pages=[])", "[[2]]"},
		{"* FROM metric_uniques_range" + visitors + "D1..D1, keys=[])", sealed},

		{"value FROM breakdown_uniques" + visitors + "D1..D4, by=[], filter=[])", sealed},
		{"value FROM breakdown_uniques" + visitors + "D2..D4, by=['key'], filter=[])", sealed},
		{"value FROM breakdown_uniques" + visitors + "D1..D4, by=['day'], filter=[])", "[[2] [2] [2] [2]]"},
		{"value FROM breakdown_members" + present + "D2..D4, by=['week'], filter=[])", sealed},
		{"value FROM breakdown_members" + present + "D2..D3, by=['day'], filter=['key=a'])", "[[2] [2]]"},
		{likes + "[])", "[[8]]"},
		{likes + "['since=2024-02-02T10:00:00Z'])", sealed},
		{likes + "['since=2024-02-09T10:00:00Z'])", "[]"},
		{"active FROM active_members" + visitors + "D3..D4, windows=[2]) ORDER BY day", "[[NULL] [2]]"},

		{"count() FROM attendance_month(site='', month=D1)", sealed},
		{"count() FROM attendance_month(site='elsewhere', month=D1)", "[[0]]"},
		{"* FROM metric_month" + present + "key='a', month=D1)", sealed},
		{"* FROM member_streaks" + present + "key='', D1..D2, member='')", sealed},
		{"days FROM member_streaks" + present + "key='', D3..D4, member='ann')", "[[2]]"},
		{"* FROM member_algebra" + present + "op='difference', days=[D3, D2], keys=['', ''])", sealed},
		{"* FROM member_growth" + present + "key='', D3..D4)", "member_growth_since"},
		{"new FROM member_growth_since" + present + "key='', D3..D4, since=D3) ORDER BY day", "[[2] [0]]"},
		{"* FROM member_retention" + present + "key='', D3..D3, after=[1])", "member_retention_since"},
		{"* FROM member_retention_since" + present + "key='', D3..D3, after=[1], since=D2)", sealed},
		{"new_retained FROM member_retention_since" + present + "key='', D3..D3, after=[1], since=D3)", "[[2]]"},
	})
}

func TestViewsOfMembersRefuseDaysWithoutTheirIDs(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	for name, ids := range map[string]string{"hashing": metric.HashedIDs, "forgetting": metric.NoIDs} {
		s.Define(name, `{"kind":"hll","audit.ids":"`+ids+`"}`)
		s.Count(name, metric.Definition{Kind: "hll", Precision: 14, AuditIDs: ids}, feb1, "1", "ann")
	}
	s.FillDays(2)
	imported := hll.Row{Subject: kind.Subject{Day: feb1 + 1}, Precision: 14, Codes: []uint32{1}}
	s.Write(s.Stream("visitors"), hll.Sketches.Table, &imported)
	const (
		noIDs, unreadable  = "some days have no ids", "no member can be found"
		plain, hashed, not = "(metric='visitors', site='', ", "(metric='hashing', site='', ", "(metric='forgetting', site='', "
	)
	answers(s, [][2]string{
		{"count() FROM member_algebra" + not + "op='union', days=[D1], keys=[''])", noIDs},
		{"count() FROM member_algebra" + hashed + "op='union', days=[D1], keys=[''])", "[[2]]"},
		{"* FROM member_growth" + not + "key='', D1..D4)", noIDs},
		{"* FROM active_members" + not + "D1..D4, windows=[1])", noIDs},
		{"* FROM member_days" + not + "key='', member='ann')", unreadable},
		{"* FROM member_days" + hashed + "key='', member='ann')", unreadable},
		{"* FROM member_streaks" + hashed + "key='', D1..D4, member='ann')", unreadable},
		{"* FROM member_streaks" + plain + "key='a', D1..D2, member='')", noIDs},
		{"count() FROM metric_month" + plain + "key='', month=D1)", "[[2]]"},
		{"new_retained FROM member_retention" + plain + "key='', D1..D1, after=[1])", "[[2]]"},
	})
}
