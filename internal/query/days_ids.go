package query

import (
	"context"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/calendar"
)

// settleSince is for a question that follows users from day to day. It sets the value since, which is the first day from which
// on they can be recognised, as the views refuse to look further back. It also leaves out imported days, which have no ids.
func (a *asked) settleSince(ctx context.Context) error {
	since := a.stored.DetailFrom
	ids := a.revisionOn(a.span.From).IDs
	for _, r := range a.keptRevisions() {
		if r.Until <= uint32(a.span.From) && r.IDs != ids {
			since = calendar.Day(r.Until)
		}
	}
	afterImports, err := a.dayAfterImports(ctx)
	if err != nil {
		return err
	}
	if afterImports > since {
		since = afterImports
		a.span.From = max(a.span.From, since)
		a.Log.Warn("days that were imported from Redis have no ids, so the answer knows only of later days", "ids_from", since.String())
	}
	a.values["since"] = since.String()
	return nil
}

func (a *asked) revisionOn(day calendar.Day) revision {
	for _, r := range a.revisions() {
		if r.From <= uint32(day) && uint32(day) < r.Until {
			return r
		}
	}
	return revision{}
}

// dayAfterImports is 0 if no day up to the last asked has an imported sketch.
func (a *asked) dayAfterImports(ctx context.Context) (calendar.Day, error) {
	if a.newest().Kind != "hll" {
		return 0, nil
	}
	var rows []struct{ Day uint16 }
	err := a.db.scan(ctx, &rows, `
		SELECT toUInt16(day) AS Day FROM days_without_ids(metric = @metric) WHERE site = @site AND key = '' AND day <= @to ORDER BY day`,
		clickhouse.Named("metric", a.metric()), clickhouse.Named("site", a.values["site"]), clickhouse.Named("to", a.span.To.String()))
	for _, row := range slices.Backward(rows) {
		if day := calendar.Day(row.Day); a.revisionOn(day).IDs != config.NoIDs {
			return day.Plus(1), err
		}
	}
	return 0, err
}
