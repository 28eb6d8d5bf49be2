package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/table"
	"github.com/headcount/headcount/sinks"
)

// ListMetrics has a row for each revision of each stored metric.
func (c *Catalog) ListMetrics(ctx context.Context) (table.Table, error) {
	t := table.Table{Columns: []string{"metric", "kind", "revision", "state", "from", "to", "progress", "changes"}}
	registry, err := c.registry(ctx)
	if err != nil {
		return t, err
	}
	catchup, err := c.DB.Catchup(ctx, registry)
	if err != nil {
		return t, err
	}
	for _, name := range slices.Sorted(maps.Keys(registry.Histories)) {
		h := registry.Histories[name]
		for i, r := range h.Revisions {
			state, progress := describeState(h, r, catchup)
			days, some := h.Days(r)
			if !some {
				days = calendar.Always
			}
			t.Rows = append(t.Rows, []any{name, parseDefinition(r.Definition).Kind, i + 1, state,
				dayUnless(days.From, 0), dayUnless(days.To, calendar.Last), progress, describeRevision(h.Revisions[max(0, i-1)], r)})
		}
	}
	return t, nil
}

func describeState(h *revision.History, r revision.Revision, catchup *sinks.Catchup) (state, progress string) {
	_, hasDays := h.Days(r)
	switch {
	case r.Live && hasDays:
		return "live", ""
	case h.Pending(r):
		left, all := catchup.Of(h, r).Left()
		return "pending", fmt.Sprintf("%d%%, %d offsets to go", 100-(100*left+all-1)/max(all, 1), left)
	case !r.Live && r.Failure != "":
		return "failed", r.Failure
	}
	return "superseded", ""
}

func describeRevision(before, r revision.Revision) string {
	changes := differences(before.Definition, r.Definition)
	if before.Rules != r.Rules {
		changes = append(changes, rulesChanged)
	}
	if r.Rebuild {
		changes = slices.Insert(changes, 0, "a rebuild")
	}
	return strings.Join(changes, "; ")
}

func dayUnless(day, none calendar.Day) string {
	if day == none {
		return ""
	}
	return day.String()
}
