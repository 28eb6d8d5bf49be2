package sinks

import (
	"context"
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/base/calendar"
)

// reportLosses tells of days whose state has shrunk. Only a seal, an erasure or a newer revision has the right to do that.
func (r *rollup) reportLosses(ctx context.Context) error {
	if len(r.lighter) == 0 {
		return nil
	}
	lighter, generation := r.lighter, r.registry.generation()
	r.lighter = nil
	if err := r.readRegistry(ctx); err != nil {
		return err
	}
	if r.registry.deleting() || r.registry.generation() != generation {
		return nil
	}
	lost := map[string][]calendar.Day{}
	for _, at := range lighter {
		if o := r.registry.outlines[at.metric]; o.has(at.day) && at.day >= uint16(o.of.Sealed) {
			lost[o.of.Name] = append(lost[o.of.Name], calendar.Day(at.day))
		}
	}
	for _, metric := range slices.Sorted(maps.Keys(lost)) {
		days := lost[metric]
		r.Log.Warn("ClickHouse has lost rows since the last rollup, so live figures are too low; "+
			"restore it, or run `headcount metric rebuild NAME`",
			"metric", metric, "days", len(days), "first", slices.Min(days).String(), "last", slices.Max(days).String())
	}
	return nil
}
