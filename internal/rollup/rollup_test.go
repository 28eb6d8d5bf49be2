package rollup_test

import (
	"slices"
	"testing"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestMain(m *testing.M) { testrig.Main(m) }

const feb1 = inprocess.Feb1

func TestAQuickRowIsNeverHalfLiveAndHalfRolledUp(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	s.Score("views", feb1, "", 1)
	s.RollUp(feb1 + 1) // of views alone, as after a rebuild of visitors
	s.Score("views", feb1, "", 2)
	s.Write(s.Stream("visitors"), hll.Sketches.Table, &hll.Row{Subject: kind.Subject{Day: feb1}, Precision: 14, Codes: []uint32{1, 2}})
	s.Expect("SELECT pv, uv FROM daily_uv(quick=true)", "[[2 2]]")
	s.RollUp(feb1 + 1)
	s.Score("views", feb1, "", 3)
	s.Expect("SELECT pv, uv FROM daily_uv(quick=true)", "[[2 2]]")
	s.Expect("SELECT pv, uv FROM daily_uv(quick=false)", "[[3 2]]")
}

func TestARollupTellsOfADefinitionThatItCannotRead(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	s.Define("odd", "not JSON")
	s.RunJob(calendar.Choice{})
	s.Contains(s.Logged(), "metric=odd")
}

func TestARollupPassesOverRowsThatWaitToBePurged(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	s.Score("likes", feb1, "", 1)
	s.Score("views", feb1+1, "", 1)
	s.Must(registry.Drop(t.Context(), s.DB, s.Registry(), "likes"))
	rolls(s, everyDay, "2024-02-02")
}

// rolls runs the job for some days, and holds those that it writes against a list.
func rolls(s *inprocess.Site, days calendar.Choice, want ...string) {
	s.T.Helper()
	if got := s.RunJob(days); !slices.Equal(got, want) {
		s.T.Errorf("it wrote %v, want %v", got, want)
	}
}

var everyDay calendar.Choice

func TestLateEventsRedoOnlyTheirDay(t *testing.T) {
	s, vote := inprocess.New(t), inprocess.Vote
	s.Kafka = testrig.Kafka(t, 2)
	s.Send(vote("like", "2024-03-01", "a", 3), vote("like", "2024-03-01", "b", 2), vote("like", "2024-03-01", "c", 1),
		vote("like", "2024-03-02", "z", 1),
		`{"type":"page_view","ts":"2024-03-03","page":"/","user":1}`, `{"type":"check_in","ts":"2024-03-04","user":1}`)
	s.Drain()
	rolls(s, calendar.Choice{To: "2024-03-01"}, "2024-03-01")
	rolls(s, everyDay, "2024-03-02", "2024-03-03", "2024-03-04")
	const ranking = "SELECT toDayOfMonth(day), rank, key, score FROM rollup_top WHERE metric = 'likes' ORDER BY ALL"
	s.Expect(ranking, "[[1 1 a 3] [1 2 b 2] [1 3 c 1] [2 1 z 1]]")
	const untouched = "SELECT count(), max(written_at) FROM rankings WHERE day != '2024-03-01'"
	before := s.Ask(untouched)

	s.Send(vote("unlike", "2024-03-01", "a", 3), vote("like", "2024-03-01", "c", 4), `{"type":"check_in","ts":"2024-03-04","user":1}`)
	s.Drain()
	rolls(s, calendar.Choice{From: "2024-03-02"})
	rolls(s, everyDay, "2024-03-01")
	s.Expect(ranking, "[[1 1 c 5] [1 2 b 2] [2 1 z 1]]")
	for _, table := range []string{"scores", "sketches", "bitmaps", "packs", "rollups", "rankings", "rolled"} {
		s.Exec("OPTIMIZE TABLE " + table + " FINAL")
	}
	rolls(s, everyDay)
	s.Expect(untouched, before)

	s.Send(vote("unlike", "2024-03-02", "z", 1), `{"type":"check_in","ts":"2024-03-04","user":2}`)
	s.Drain()
	rolls(s, everyDay, "2024-03-02", "2024-03-04")
	s.Expect("SELECT users FROM rollup_attendance", "[[2]]")
	s.With("rollup.top=1").RunJob(everyDay)
	s.Expect(ranking, "[[1 1 c 5]]")
	s.Define("likes", "")
	s.Expect(ranking, "[]")
}

func TestLostRollupsAreWrittenAgain(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	s.Score("likes", feb1, "", 3)
	s.Score("likes", feb1, "a", 3)
	s.RunJob(everyDay)
	for _, table := range []string{"rollups", "rankings"} {
		s.Exec("TRUNCATE TABLE " + table)
		rolls(s, everyDay, "2024-02-01")
		s.Expect("SELECT score FROM rollup_top", "[[3]]")
	}
	s.Lose("rollups", "key = 'a'")
	s.Seal(feb1 + 1)
	s.Expect("SELECT * FROM top_n(metric = 'likes', site = '', from = '2024-02-01', to = '2024-02-01', n = 9)", "[[1 a 3]]")
}
