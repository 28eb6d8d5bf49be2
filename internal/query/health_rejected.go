package query

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/health"
)

// rejectedEvents finds the dead letters that no corrected copy has mended.
func (db *DB) rejectedEvents(ctx context.Context, of subject) (problems []health.Problem, _ error) {
	if empty, err := db.isEmpty(ctx, "rejections"); empty || err != nil {
		return nil, err
	}
	var rows []struct {
		Metric string
		Events uint64
		Latest time.Time
	}
	err := db.scan(ctx, &rows, `
		SELECT metric AS Metric, toUInt64(events) AS Events, last_rejected_at AS Latest
		FROM rejection_index(ids = @ids) ORDER BY Metric`, Values{"ids": of.revisions})
	for _, row := range rows {
		events := english.Plural(int(row.Events), "event", "")
		problems = append(problems, health.Problem{
			Kind: "rejected", Brief: events + " rejected", Metrics: []string{row.Metric}, Days: health.UpTo(row.Latest),
			Text: fmt.Sprintf("%s of %s %s rejected, the last on %v, so its figures may be too low; `headcount dead-letters` says why",
				events, row.Metric, english.PluralWord(int(row.Events), "was", "were"), calendar.Of(row.Latest.UTC())),
		})
	}
	return problems, err
}
