package query

import (
	"context"
	"slices"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// settleSince is for a question that follows users from day to day. It sets the value since, which is the first day from which
// on they can be recognised, as the views refuse to look further back.
func (a *asked) settleSince() {
	since := a.stored.DetailFrom
	ids := a.revisionOn(a.span.From).AuditIDs
	for _, r := range a.keptRevisions() {
		if r.endsBefore(a.span.From) && r.AuditIDs != ids {
			since = calendar.Day(r.Until)
		}
	}
	a.since, a.values["since"] = since, since.String()
}

func (a *asked) revisionOn(day calendar.Day) revision {
	for _, r := range a.revisions() {
		if r.overlaps(calendar.Span{From: day, To: day}) {
			return r
		}
	}
	return noRevision
}

// warnOfImports is for an answer that rests on the ids of some days. An import adds visitors to a day, but not their ids.
func (a *asked) warnOfImports(ctx context.Context, days ...calendar.Span) error {
	if a.newest().Kind != "hll" {
		return nil
	}
	all := calendar.Span{From: calendar.Last}
	for _, span := range days {
		all = calendar.Span{From: min(all.From, span.From), To: max(all.To, span.To)}
	}
	withoutIDs, err := a.keptDays(ctx, "days_without_ids(metric = @metric) WHERE site = @site AND key = '' AND day BETWEEN @from AND @to",
		Values{"metric": a.metric(), "site": a.site(), "from": all.From.String(), "to": all.To.String()})
	var imported []calendar.Day
	for _, day := range withoutIDs {
		hasDay := func(span calendar.Span) bool { return span.From <= day && day <= span.To }
		if slices.ContainsFunc(days, hasDay) && a.revisionOn(day).AuditIDs != metric.NoIDs {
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
