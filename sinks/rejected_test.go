package sinks

import (
	"fmt"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

func TestTheCountOfRejectedEventsAgreesWithTheDeadLetters(t *testing.T) {
	r := newRig(t, testrig.ClickHouse(t))
	likes, views, comments := r.streams["likes"].Metric, r.streams["views"].Metric, r.streams["comments"].Metric
	letter := func(position int64, event uint16, metrics ...uint64) DeadLetter {
		return DeadLetter{Source: 1, Topic: "events", Position: position, Event: event, Metrics: metrics}
	}
	testrig.Exec(t, r.dsn, "SYSTEM STOP MERGES rejections")
	must(t, r.WriteDeadLetters(t.Context(), []DeadLetter{
		letter(1, 0, likes, views), letter(2, 1, likes), letter(2, 2, likes), letter(3, 0, likes, views), letter(4, 0, comments),
	}))
	// A replay writes some again, in the same lanes or in others. One is mended for one metric, and a metric is dropped.
	must(t, r.WriteDeadLetters(t.Context(), []DeadLetter{letter(1, 0, likes), letter(2, 1, likes)}))
	testrig.Exec(t, r.dsn, "INSERT INTO rejections (source_id, position, metric_ids) SELECT 1, 3, [sipHash64('views')]")
	must(t, r.Define(t.Context(), r.registry(), "comments", ""))

	const want = "[[likes 4] [views 1]]"
	r.expect("SELECT arrayJoin(metrics) AS metric, count() FROM dead_letters GROUP BY metric ORDER BY metric", want)
	r.expect("SELECT metric, events FROM rejection_index(ids = []) ORDER BY metric", want)
	r.expect(fmt.Sprintf("SELECT events FROM rejection_index(ids = [%d]) WHERE metric = 'views'", views), "[[1]]")
	r.expect(fmt.Sprintf("SELECT events FROM rejection_index(ids = [%d])", r.streams["visitors"].Metric), "[]")
}
