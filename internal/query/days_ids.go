package query

import (
	"context"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// settleSince is for a question that follows users from day to day. It sets the value since, which is the first day from which
// on they can be recognised, as the views refuse to look further back.
func (a *asked) settleSince() {
	since := a.stored.DetailFrom
	ids := a.revisionOn(a.span.From).IDs
	for _, r := range a.keptRevisions() {
		if r.Until <= uint32(a.span.From) && r.IDs != ids {
			since = calendar.Day(r.Until)
		}
	}
	a.since, a.values["since"] = since, since.String()
}

func (a *asked) revisionOn(day calendar.Day) revision {
	for _, r := range a.revisions() {
		if r.From <= uint32(day) && uint32(day) < r.Until {
			return r
		}
	}
	return revision{}
}

// warnOfImports is for an answer that rests on the ids of some days. An import adds visitors to a day, but not their ids.
func (a *asked) warnOfImports(ctx context.Context, days ...calendar.Span) error {
	if a.newest().Kind != "hll" {
		return nil
	}
	withoutIDs, err := a.facts.DaysWithoutIDs(ctx, a.metric(), value[string](a, "site"))
	var imported []calendar.Day
	for _, day := range withoutIDs {
		hasDay := func(span calendar.Span) bool { return span.From <= day && day <= span.To }
		if slices.ContainsFunc(days, hasDay) && a.revisionOn(day).IDs != metric.NoIDs {
			imported = append(imported, day)
		}
	}
	if len(imported) > 0 {
		a.Log.Warn("visitors that were imported from Redis have no ids, so the answer knows only those that came from events",
			"first_import", imported[0].String(), "last_import", imported[len(imported)-1].String())
	}
	return err
}

func warnOfImportsOnAskedDays(ctx context.Context, a *asked) error {
	return a.warnOfImports(ctx, a.span)
}

// DaysWithoutIDs lists the days on which a site's total has visitors whose ids are not stored.
func (db *DB) DaysWithoutIDs(ctx context.Context, metric, site string) (days []calendar.Day, _ error) {
	var rows []struct{ Day uint16 }
	err := db.scan(ctx, &rows, `
		SELECT toUInt16(day) AS Day FROM days_without_ids(metric = @metric) WHERE site = @site AND key = '' ORDER BY day`,
		clickhouse.Named("metric", metric), clickhouse.Named("site", site))
	for _, row := range rows {
		days = append(days, calendar.Day(row.Day))
	}
	return days, err
}
