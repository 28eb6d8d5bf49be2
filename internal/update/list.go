package update

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// Listed is one revision of a stored metric.
type Listed struct {
	Metric, Kind string
	Number       int // from 1
	Days         calendar.Span
	// State is live, pending, failed or superseded. Progress says how far a pending one has got, or why one has failed.
	State, Progress string
	Changes         string // since the revision before
}

// List has each revision of each stored metric.
func List(ctx context.Context, db *sinks.DB) (all []Listed, _ error) {
	seen, err := registry.Open(ctx, db)
	if err != nil {
		return nil, err
	}
	catchup, err := readCatchup(ctx, db, seen)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(seen.Histories)) {
		h := seen.Histories[name]
		for i, r := range h.Revisions {
			state, progress := describeState(h, r, catchup)
			days, some := h.Days(r)
			if !some {
				days = calendar.Always
			}
			all = append(all, Listed{name, r.Definition.Kind, i + 1, days, state, progress, describeRevision(h.Revisions[max(0, i-1)], r)})
		}
	}
	return all, nil
}

func describeState(h *registry.History, r registry.Revision, catchup *catchup) (state, progress string) {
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

func describeRevision(before, r registry.Revision) string {
	changes := plan.Differences(before, r)
	if before.Rules != r.Rules {
		changes = append(changes, rulesChanged)
	}
	if r.Rebuild {
		changes = slices.Insert(changes, 0, "a rebuild")
	}
	return strings.Join(changes, "; ")
}
