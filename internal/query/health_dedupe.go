package query

import (
	"context"
	"fmt"
	"time"

	"github.com/headcount/headcount/internal/health"
)

// shortWindows finds the metrics whose traffic has outgrown the dedupe.max_ids that was chosen for them.
func (db *DB) shortWindows(ctx context.Context, _ subject) (problems []health.Problem, _ error) {
	if empty, err := db.isEmpty(ctx, "shortfalls"); empty || err != nil {
		return nil, err
	}
	var rows []struct {
		Metric  string `ch:"metric"`
		Seconds int64  `ch:"seconds"`
	}
	err := db.scan(ctx, &rows, `
		SELECT metric, min(reached_seconds) AS seconds FROM short_windows GROUP BY metric ORDER BY seconds, metric`, nil)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	p := health.Problem{Kind: "short_window", Fails: true,
		Text: fmt.Sprintf("traffic has outgrown the ids that dedupe remembers, so a repeat that comes over %v later may be counted; "+
			"run `headcount metric update`, which measures the traffic again", time.Duration(rows[0].Seconds)*time.Second)}
	for _, row := range rows {
		p.Metrics = append(p.Metrics, row.Metric)
	}
	return []health.Problem{p}, nil
}
