// Package update changes what a metric counts, while workers run: it updates, rebuilds, retires and drops metrics.
//
// An update stores a pending revision, which workers count like a new metric, from the earliest record. One of them makes it live, once it
// has reached the old one's checkpoints with no gap. The old rows of its days are then purged. Only the days that Kafka wholly holds can
// be counted again without loss. The first of those is the one after the last milestone before the log's start.
//
// From the third reader on, names are stored tidy. Earlier days keep their rows, and questions read those in both spellings.
// A set or a list has no days, and a later event must meet the earlier one under one name. So its new revision takes over
// a tidy copy of the old rows before it goes live. The copy keeps their versions, and so may be repeated like any other write.
package update

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
)

// Updater carries out the commands. It needs all that a planner does.
type Updater plan.Planner

// Options are the arguments and flags of `metric update`.
type Options struct {
	Names         []string // none is all that have changed
	From          string   // a day as someone typed it, or empty
	Force, DryRun bool
}

// Change is what an update does to one metric.
type Change struct {
	Metric      string
	Daily       bool
	From        calendar.Day
	Differences []string
	// Losses need --force. Notes tell of what else may not be meant.
	Losses, Notes []string

	// NewReading says that the metric moves to the reader that ReadingNews describes.
	NewReading bool

	untidy   []registry.Names
	history  *registry.History
	settings metric.Definition
	expiring bool // its first days are leaving Kafka, so it is no surprise if more records do
}

// Update adopts the settings' definitions from a day on. It returns its plan, even beside a refusal to carry it out.
func (u Updater) Update(ctx context.Context, o Options) ([]Change, error) {
	seen, err := registry.Open(ctx, u.DB)
	if err != nil {
		return nil, err
	}
	from, err := u.chosenDay(o.From)
	if err != nil {
		return nil, fmt.Errorf("--from: %w", err)
	}
	outgrown, err := dedupe.Outgrown(ctx, u.DB)
	if err != nil {
		return nil, err
	}
	metrics, err := u.toUpdate(seen, outgrown, o)
	if err != nil || len(metrics) == 0 {
		return nil, err
	}
	logs, err := u.survey(ctx, seen)
	if err != nil {
		return nil, err
	}
	maxIDs, err := u.chooseMaxIDs(ctx, logs)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, m := range metrics {
		change, err := u.planChange(ctx, logs, m, from)
		if err != nil {
			return nil, err
		}
		if err := u.noteSpellings(ctx, &change); err != nil {
			return nil, err
		}
		if len(maxIDs) > 0 && outgrown[change.history.Latest().ID] != nil {
			most := slices.Max(slices.Collect(maps.Values(maxIDs)))
			change.Differences = append(change.Differences, fmt.Sprintf("traffic has outgrown dedupe.max_ids, which is now %d", most))
		}
		changes = append(changes, change)
	}
	if o.DryRun {
		return changes, nil
	}
	if !o.Force && slices.ContainsFunc(changes, func(change Change) bool { return len(change.Losses) > 0 }) {
		return changes, errors.New("nothing was changed, as figures would be lost or wrong for good; add --force to accept that")
	}
	var drafts []registry.Draft
	for _, change := range changes {
		r := newRevision(change.history, change.settings, change.From)
		r.Forced = r.Forced || change.expiring || o.Force && hasMissedRecords(change.history)
		r.MaxIDs, r.Untidy = maxIDs, change.untidy
		drafts = append(drafts, registry.Draft{Revision: r, Places: logs.places(change.From)})
	}
	return changes, u.revise(ctx, seen, drafts...)
}

func (u Updater) chooseMaxIDs(ctx context.Context, logs *survey) (map[uint64]int, error) {
	var topics []ingest.Topic
	for _, source := range logs.sources {
		topics = append(topics, source.Topic)
	}
	return dedupe.Sizer(u).ChooseForRevisions(ctx, logs.seen, topics)
}

// chosenDay returns nil if nothing was typed.
func (u Updater) chosenDay(typed string) (*calendar.Day, error) {
	if typed == "" {
		return nil, nil
	}
	day, err := calendar.ParseRelative(typed, u.Config.Days.Today())
	return &day, err
}

func newRevision(h *registry.History, m metric.Definition, from calendar.Day) registry.Revision {
	r := registry.RevisionOf(m)
	r.History, r.From, r.Closed = h.ID(), from, h.Closed
	if !kinds.Named(m.Kind).Daily() { // so it loses nothing to retention, nor by an update to a gap
		r.Closed, r.Forced = calendar.Last, true
	}
	return r
}

// revise stores id_secret first, or workers with the old settings would choose another secret as they follow the update.
func (u Updater) revise(ctx context.Context, seen *registry.Registry, drafts ...registry.Draft) error {
	if u.Config.IDSecret != "" {
		if err := erasure.ChooseSecret(ctx, u.DB, u.Config.IDSecret); err != nil {
			return err
		}
	}
	return registry.Revise(ctx, u.DB, seen, u.Config.Input.Ignore, drafts...)
}

// toUpdate chooses the metrics, and refuses those that only a rebuild can change. It takes the revisions that have too few ids.
func (u Updater) toUpdate(seen *registry.Registry, outgrown map[uint64][]uint64, o Options) (metrics []metric.Definition, _ error) {
	var refusals []error
	for _, name := range o.Names {
		if _, err := u.Config.Metric(name); err != nil {
			return nil, err
		}
		if seen.Histories[name] == nil {
			return nil, fmt.Errorf("metric %q has no figures to keep; a worker starts a new one by itself, "+
				"and `headcount metric rebuild %[1]s` a dropped one", name)
		}
	}
	for _, m := range u.Config.Metrics {
		h, named := seen.Histories[m.Name], slices.Contains(o.Names, m.Name)
		if h == nil || len(o.Names) > 0 && !named {
			continue
		}
		if len(changesSince(h.Latest(), m)) > 0 || outgrown[h.Latest().ID] != nil || named && o.From != "" {
			metrics = append(metrics, m)
		}
		if fixed := plan.FixedDifference(h, m); fixed != "" {
			refusals = append(refusals, fmt.Errorf("metric %q cannot be updated, as its days would not add up (%s); "+
				"run `headcount metric rebuild %[1]s`, or count under a new name", m.Name, fixed))
		}
	}
	return metrics, errors.Join(refusals...)
}

const rulesChanged = "the ignore rules have changed"

func changesSince(r registry.Revision, m metric.Definition) []string {
	changes := plan.Differences(r, registry.RevisionOf(m))
	if r.Rules != registry.RulesName(m.Ignore) {
		changes = append(changes, rulesChanged)
	}
	return changes
}

func (u Updater) planChange(ctx context.Context, logs *survey, m metric.Definition, from *calendar.Day) (change Change, err error) {
	h := logs.seen.Histories[m.Name]
	change = Change{Metric: m.Name, Daily: kinds.Named(m.Kind).Daily(), Differences: changesSince(h.Latest(), m),
		history: h, settings: m}
	if !change.Daily {
		return change, nil
	}
	limits, err := u.limits(ctx, logs, h)
	if err != nil {
		return change, err
	}
	change.From = h.Closed
	for _, l := range limits {
		change.From = max(change.From, l.from)
	}
	if from != nil {
		change.From = *from
	}
	if change.From < h.Closed {
		return change, fmt.Errorf("the days of metric %q before %v are past retention, and their figures are final", m.Name, h.Closed)
	}
	for _, l := range limits {
		switch {
		case l.doubtful:
			change.Notes = append(change.Notes, l.why)
		case change.From < l.from:
			change.expiring = change.expiring || l.expiring
			change.Losses = append(change.Losses, fmt.Sprintf("%s, so only the days from %v on can be counted again whole", l.why, l.from))
		}
	}
	if seam := describeSeam(h, m, change.From); seam != "" {
		change.Losses = append(change.Losses, seam)
	}
	if err := u.noteNewFormat(ctx, &change); err != nil {
		return change, err
	}
	change.Notes = append(change.Notes, describeUndone(h, m, change)...)
	if change.From > u.Config.Days.Today().Plus(1) {
		change.Notes = append(change.Notes, "that day has not come, and until it does the old definition goes on")
	}
	// A copy carries what the old format made of its original, which tells nothing of what a new one would.
	sameFormat := metric.JSON(h.Current().Definition.Format) == metric.JSON(m.Format)
	resent, err := letters.HasResent(ctx, u.DB, m.Name, logs.places(change.From), sameFormat)
	if resent && h.Current().Text != m.Stored() {
		change.Notes = append(change.Notes, "Kafka still holds dead letters whose corrected copies do not carry them as they were sent; "+
			"any original that the new definition can read is counted beside its copy")
	}
	return change, err
}
