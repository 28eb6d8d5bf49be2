package query

import (
	"context"

	"github.com/headcount/headcount/internal/calendar"
)

// findUnchangedDays sets the value unchanged, to those of the asked days that are large, and as their rollups saw them.
// No Service keeps that, as a flush may change a day at any time. See sinks/sql/views/3_rollups_unchanged.sql.
func findUnchangedDays(ctx context.Context, a *asked) error {
	values := Values{"ids": a.stored.ids(a.metric()), "from": a.span.From.String(), "to": a.span.To.String()}
	a.values["unchanged"] = []string{}
	large, err := a.ownDays(ctx, "large_day_index WHERE has(@ids, metric_id) AND day BETWEEN @from AND @to", values)
	if err != nil || len(large) == 0 {
		return err
	}
	values["days"] = large
	a.values["unchanged"], err = a.ownDays(ctx, "unchanged_day_index(ids = @ids, days = @days)", values)
	return err
}

// ownDays reads metric_id and day from what follows a FROM. It leaves out the days that a newer revision has taken.
func (a *asked) ownDays(ctx context.Context, from string, values Values) ([]string, error) {
	var rows []struct {
		ID  uint64
		Day uint16
	}
	err := a.db.scan(ctx, &rows, "SELECT metric_id AS ID, toUInt16(day) AS Day FROM "+from, values)
	days := []string{}
	for _, row := range rows {
		if day := calendar.Day(row.Day); a.revisionOn(day).ID == row.ID {
			days = append(days, day.String())
		}
	}
	return days, err
}
