package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/kind"
	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/sinks"
)

// UpdateOptions are the arguments and flags of `metric update`.
type UpdateOptions struct {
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

	history  *revision.History
	settings config.Metric
	expiring bool // its first days are leaving Kafka, so it is no surprise if more records do
}

// UpdateMetrics adopts the settings' definitions from a day on. It returns its plan, even beside a refusal to carry it out.
func (c *Catalog) UpdateMetrics(ctx context.Context, o UpdateOptions) ([]Change, error) {
	registry, err := c.registry(ctx)
	if err != nil {
		return nil, err
	}
	from, err := c.chosenDay(o.From)
	if err != nil {
		return nil, fmt.Errorf("--from: %w", err)
	}
	outgrown, err := c.DB.Outgrown(ctx)
	if err != nil {
		return nil, err
	}
	metrics, err := c.toUpdate(registry, outgrown, o)
	if err != nil || len(metrics) == 0 {
		return nil, err
	}
	logs, err := c.survey(ctx, registry)
	if err != nil {
		return nil, err
	}
	maxIDs, err := c.chooseForRevisions(ctx, logs, metrics[0])
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, m := range metrics {
		change, err := c.planChange(ctx, logs, m, from)
		if err != nil {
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
	revisions := map[*revision.Revision]map[uint64]revision.Places{}
	for _, change := range changes {
		r := newRevision(change.history, change.settings, change.From)
		r.Forced = r.Forced || change.expiring || o.Force && change.history.HasMissedRecords()
		r.MaxIDs = maxIDs
		revisions[&r] = logs.places(change.From)
	}
	return changes, c.revise(ctx, registry, metrics[0], revisions)
}

// chosenDay returns nil if nothing was typed.
func (c *Catalog) chosenDay(typed string) (*calendar.Day, error) {
	if typed == "" {
		return nil, nil
	}
	day, err := calendar.ParseRelative(typed, c.cfg.Days.Today())
	return &day, err
}

func newRevision(h *revision.History, m config.Metric, from calendar.Day) revision.Revision {
	r := revision.Revision{History: h.ID(), Definition: definition(m), From: from, Closed: h.Closed}
	if !kind.Named(m.Kind).Daily { // so it loses nothing to retention, nor by an update to a gap
		r.Closed, r.Forced = calendar.Last, true
	}
	return r
}

// revise takes the ignore rules from one of the metrics, as all have the same.
// It stores id_secret first, or workers with the old settings would choose another secret as they follow the update.
func (c *Catalog) revise(ctx context.Context, registry *sinks.Registry, m config.Metric,
	revisions map[*revision.Revision]map[uint64]revision.Places) error {
	if c.cfg.IDSecret != "" {
		if err := c.DB.ChooseSecret(ctx, c.cfg.IDSecret); err != nil {
			return err
		}
	}
	return c.DB.Revise(ctx, registry, rulesOf(m), revisions)
}

// toUpdate chooses the metrics, and refuses those that only a rebuild can change. It takes the revisions that have too few ids.
func (c *Catalog) toUpdate(registry *sinks.Registry, outgrown map[uint64][]uint64, o UpdateOptions) (metrics []config.Metric, _ error) {
	var refusals []error
	for _, name := range o.Names {
		if _, err := c.Configured(name); err != nil {
			return nil, err
		}
		if registry.Histories[name] == nil {
			return nil, fmt.Errorf("metric %q has no figures to keep; a worker starts a new one by itself, "+
				"and `headcount metric rebuild %[1]s` a dropped one", name)
		}
	}
	for _, m := range c.cfg.Metrics {
		h, named := registry.Histories[m.Name], slices.Contains(o.Names, m.Name)
		if h == nil || len(o.Names) > 0 && !named {
			continue
		}
		if len(changesSince(h.Latest(), m)) > 0 || outgrown[h.Latest().ID] != nil || named && o.From != "" {
			metrics = append(metrics, m)
		}
		if fixed := fixedDifference(h, m); fixed != "" {
			refusals = append(refusals, fmt.Errorf("metric %q cannot be updated, as its days would not add up (%s); "+
				"run `headcount metric rebuild %[1]s`, or count under a new name", m.Name, fixed))
		}
	}
	return metrics, errors.Join(refusals...)
}

const rulesChanged = "the ignore rules have changed"

func changesSince(r revision.Revision, m config.Metric) []string {
	changes := differences(r.Definition, definition(m))
	if r.Rules != sinks.RulesName(rulesOf(m)) {
		changes = append(changes, rulesChanged)
	}
	return changes
}

func (c *Catalog) planChange(ctx context.Context, logs *survey, m config.Metric, from *calendar.Day) (change Change, err error) {
	h := logs.registry.Histories[m.Name]
	change = Change{Metric: m.Name, Daily: kind.Named(m.Kind).Daily, Differences: changesSince(h.Latest(), m),
		history: h, settings: m}
	if !change.Daily {
		return change, nil
	}
	limits, err := c.limits(ctx, logs, h)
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
	if err := c.noteNewFormat(ctx, &change); err != nil {
		return change, err
	}
	change.Notes = append(change.Notes, describeUndone(h, m, change)...)
	if change.From > c.cfg.Days.Today().Plus(1) {
		change.Notes = append(change.Notes, "that day has not come, and until it does the old definition goes on")
	}
	// A copy carries what the old format made of its original, which tells nothing of what a new one would.
	sameFormat := asJSON(parseDefinition(h.Current().Definition).Format) == asJSON(m.Format)
	resent, err := c.DB.HasResent(ctx, m.Name, logs.places(change.From), sameFormat)
	if resent && h.Current().Definition != definition(m) {
		change.Notes = append(change.Notes, "Kafka still holds dead letters whose corrected copies do not carry them as they were sent; "+
			"any original that the new definition can read is counted beside its copy")
	}
	return change, err
}
