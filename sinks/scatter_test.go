package sinks_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

// likeInMonths sends one like for each of some months, from January of a year on.
func likeInMonths(s *inprocess.Site, year, months int) {
	var likes []string
	for i := range months {
		day := time.Date(year, time.Month(1+i), 15, 0, 0, 0, 0, time.UTC)
		likes = append(likes, inprocess.Vote("like", day.Format(time.DateOnly), "a", 1))
	}
	s.Send(likes...)
}

const partitionsOfScores = "SELECT DISTINCT _partition_id FROM scores ORDER BY 1"

func TestFewRowsOfManyMonthsShareAPartition(t *testing.T) {
	s := inprocess.New(t)
	likeInMonths(s, 2010, 120)
	s.Drain()
	s.Expect(partitionsOfScores, "[[1] [201001]]")

	// The next totals of these days go into their months, and take the place of the scattered ones.
	likeInMonths(s, 2015, 2)
	s.Drain()
	s.Expect(partitionsOfScores, "[[1] [201001] [201501] [201502]]")
	s.Expect("SELECT count(), sum(score) FROM likes_daily", "[[120 122]]")

	s.Retain("2015-02-01")
	s.Expect("SELECT min(day), uniqExact(day) FROM scores", "[[2015-02-15 59]]")
	s.Expect("SELECT sum(score) FROM daily_scores(metric = 'likes', quick = true) WHERE key = 'a'", "[[122]]")
}

func TestABackfillKeepsItsMonths(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	var rows []kind.Row
	for day, keys := range map[uint16]int{0: 1, 40: 1000, feb1: 2000, feb1 + 100: 999, 65535: 1} {
		for i := range keys {
			rows = append(rows, &kind.Total{Subject: kind.Subject{Day: day, Key: fmt.Sprint(i)}, Score: 1})
		}
	}
	s.Write(s.Stream("likes"), aggregators.Scores, rows...)
	s.Expect(partitionsOfScores, "[[1] [197002] [202402]]")
	// Of all the rows, only the scattered ones are read for that.
	s.Expect("SELECT first_day, last_day FROM stored_days SETTINGS max_rows_to_read = 1500", "[[1970-01-01 2024-05-11]]")
}

func TestRepartitioningKeepsEveryRow(t *testing.T) {
	s, ctx := inprocess.On(t, testrig.ClickHouse(t)), t.Context()
	s.Must(s.DB.MakeSchema(ctx, 9))
	s.Migrate()
	likeInMonths(s, 2010, 3)
	s.Send(`{"type":"page_view","page":"/","user":7,"ts":"2024-03-07T10:00:00Z"}`,
		`{"type":"check_in","user":7,"ts":"2024-03-07"}`, `{"type":"check_in","user":7,"ts":"2024-04-07"}`)
	s.Drain()
	s.Expect(partitionsOfScores, "[[201001] [201002] [201003] [202403]]")
	const figures = "SELECT (SELECT sum(score) FROM likes_daily), (SELECT sum(uv) FROM uv_daily), (SELECT sum(users) FROM attendance_daily)"
	before := s.Ask(figures)

	// This table refuses a month, and so cuts the first call short.
	shape := testrig.Query(t, s.DSN, "SHOW CREATE TABLE bitmaps")[0][0]
	shape = strings.NewReplacer(".bitmaps", ".bitmaps_repartitioned", "toYYYYMM(day)", "if(scattered, 1, toYYYYMM(day))").Replace(shape)
	s.Exec(shape)
	s.Exec("ALTER TABLE bitmaps_repartitioned ADD CONSTRAINT fault CHECK day != '2024-04-07'")
	// And this row is still on its way when its table is taken away.
	var late sync.WaitGroup
	late.Go(func() {
		s.Exec("INSERT INTO scores (day, key) SELECT '2001-01-01', toString(sleep(2)) SETTINGS log_comment = 'late'")
	})
	const underWay = "SELECT count() FROM system.processes WHERE Settings['log_comment'] = 'late' AND elapsed > 0.1"
	for s.Ask(underWay) == "[[0]]" && s.Ask("SELECT count() FROM scores WHERE day = '2001-01-01'") == "[[0]]" {
		time.Sleep(10 * time.Millisecond)
	}
	s.Refused(s.DB.Repartition(ctx, s.Log), "fault", "run this again")
	late.Wait()
	_, err := s.DB.ForceMigrate(ctx)
	s.Refused(err, "migrate --repartition")
	s.Exec("ALTER TABLE bitmaps_repartitioned DROP CONSTRAINT fault")
	s.Exec("DETACH TABLE bitmaps_by_month")

	s.Must(s.DB.Repartition(ctx, s.Log))
	s.Expect(figures, before)
	const byMonth = "SELECT name FROM system.tables WHERE database = currentDatabase() AND partition_key = 'toYYYYMM(day)'"
	s.Expect(byMonth, "[]")
	likeInMonths(s, 2010, 6)
	s.Drain()
	s.Expect(partitionsOfScores, "[[1] [200101] [201001]]")
	s.Expect(inprocess.TotalLikes, "[[9]]")
}

// They differ on purpose in their partition keys and codecs.
func TestTodaysShapesAreWhatTheMigrationsLeave(t *testing.T) {
	const shapes = `SELECT name, replaceRegexpAll(replaceOne(substring(create_table_query, position(create_table_query, '(')),
		'if(scattered, 1, toYYYYMM(day))', 'toYYYYMM(day)'), ' (CODEC|SETTINGS )[(]([^()]|[(][^()]*[)])*[)]', '') FROM system.tables
		WHERE database = currentDatabase() AND partition_key LIKE '%toYYYYMM(day)%' ORDER BY name`
	migrated := inprocess.On(t, testrig.ClickHouse(t))
	migrated.Must(migrated.DB.MakeSchema(t.Context(), 9))
	migrated.Migrate().Expect(shapes, inprocess.New(t).Ask(shapes))
}
