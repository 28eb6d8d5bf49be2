package letters_test

import (
	"fmt"
	"testing"

	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func TestTheCountOfRejectedEventsAgreesWithTheDeadLetters(t *testing.T) {
	s := inprocess.Own(t).DefineDefaults()
	likes, views, comments := s.Stream("likes").Metric, s.Stream("views").Metric, s.Stream("comments").Metric
	letter := func(position int64, event uint16, metrics ...uint64) letters.Letter {
		return letters.Letter{Source: 1, Topic: "events", Position: position, Event: event, Metrics: metrics}
	}
	s.Exec("SYSTEM STOP MERGES rejections")
	s.Must(letters.Write(t.Context(), s.DB, &[]letters.Letter{
		letter(1, 0, likes, views), letter(2, 1, likes), letter(2, 2, likes), letter(3, 0, likes, views), letter(4, 0, comments),
	}))
	// A replay writes some again, in the same lanes or in others. One is mended for one metric, and a metric is dropped.
	s.Must(letters.Write(t.Context(), s.DB, &[]letters.Letter{letter(1, 0, likes), letter(2, 1, likes)}))
	s.Exec("INSERT INTO rejections (source_id, position, metric_ids) SELECT 1, 3, [sipHash64('views')]")
	s.Define("comments", "")

	const want = "[[likes 4] [views 1]]"
	s.Expect("SELECT arrayJoin(metrics) AS metric, count() FROM dead_letters GROUP BY metric ORDER BY metric", want)
	s.Expect("SELECT metric, events FROM rejection_index(ids = []) ORDER BY metric", want)
	s.Expect(fmt.Sprintf("SELECT events FROM rejection_index(ids = [%d]) WHERE metric = 'views'", views), "[[1]]")
	s.Expect(fmt.Sprintf("SELECT events FROM rejection_index(ids = [%d])", s.Stream("visitors").Metric), "[]")
}
