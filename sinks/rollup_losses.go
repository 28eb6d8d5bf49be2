package sinks

import (
	"context"
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/base/calendar"
)

// reportLosses tells of days whose state has shrunk. Only a seal, a drop or a rebuild has the right to do that.
func (r *rollup) reportLosses(ctx context.Context) error {
	if len(r.lighter) == 0 {
		return nil
	}
	if err := r.readRegistry(ctx); err != nil {
		return err
	}
	lost := map[string][]calendar.Day{}
	for _, at := range r.lighter {
		if metric, current := r.registry.outlines[at.metric]; current && at.day >= r.registry.sealed {
			lost[metric.name] = append(lost[metric.name], calendar.Day(at.day))
		}
	}
	r.lighter = nil
	for _, metric := range slices.Sorted(maps.Keys(lost)) {
		days := lost[metric]
		r.Log.Warn("ClickHouse has lost rows since the last rollup, so live figures are too low; "+
			"restore it, or run `headcount metric rebuild NAME`",
			"metric", metric, "days", len(days), "first", slices.Min(days).String(), "last", slices.Max(days).String())
	}
	return nil
}
