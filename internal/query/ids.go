package query

import (
	"slices"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// IDs says what a question needs of the ids that an hll metric keeps. See the setting audit.ids.
type IDs int

// The needs of questions.
const (
	NoIDs       IDs = iota
	AuditedIDs      // it counts each day's by itself, and leaves out the days that have none
	MatchingIDs     // it finds one day's among another's
	ReadableIDs     // it takes or shows them, unless it is asked only for a count
)

// keptRevisions returns the metric's revisions, each with those of its days that still have state.
func (a *asked) keptRevisions() (all []revision) {
	for _, r := range a.revisions() {
		r.From = max(r.From, uint32(r.DetailFrom))
		if r.From < r.Until {
			all = append(all, r)
		}
	}
	return all
}

// checkIDs says why a question cannot be answered for some days, where the views would give no rows or wrong ones.
func (a *asked) checkIDs(days calendar.Span) error {
	need := a.question.IDs
	if need == NoIDs {
		return nil
	}
	if need == ReadableIDs && a.values["count"] == true {
		need = MatchingIDs
	}
	all := a.keptRevisions()
	outside := func(r revision) bool { return !r.overlaps(days) }
	within := slices.DeleteFunc(slices.Clone(all), outside)
	someKept := slices.ContainsFunc(within, func(r revision) bool { return r.AuditIDs != metric.NoIDs })
	for i, r := range within {
		switch {
		case r.AuditIDs == metric.NoIDs && need == AuditedIDs && someKept:
			a.Log.Warn("the answer leaves out the days on which audit.ids is none", "days", r.days())
		case r.AuditIDs == metric.NoIDs:
			return Refuse("metric", "this question needs users' ids, and metric %q stores none %s, as audit.ids is none",
				a.metric(), r.days())
		case r.AuditIDs == metric.HashedIDs && need == ReadableIDs:
			return Refuse("metric", "this question needs readable ids, and metric %q has only hashes %s, as audit.ids is hashed",
				a.metric(), r.days())
		case i > 0 && r.AuditIDs != within[0].AuditIDs && need == MatchingIDs:
			return Refuse("metric", "audit.ids of metric %q changed on %v, so users cannot be followed across that day; "+
				"choose days on one side of it", a.metric(), calendar.Day(r.From))
		}
	}
	a.idsChanged = len(within) > 0 &&
		slices.ContainsFunc(all, func(r revision) bool { return r.endsBefore(days.From) && r.AuditIDs != within[0].AuditIDs })
	return nil
}
