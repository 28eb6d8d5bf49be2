package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/kind"
	"github.com/headcount/headcount/internal/base/revision"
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
	// Losses need --force. Doubts are losses that cannot be ruled out.
	Losses, Doubts []string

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
	metrics, err := c.toUpdate(registry, o)
	if err != nil || len(metrics) == 0 {
		return nil, err
	}
	logs, err := c.survey(ctx, registry)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, m := range metrics {
		change, err := c.planChange(ctx, logs, m, o.From)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	if o.DryRun {
		return changes, nil
	}
	if !o.Force && slices.ContainsFunc(changes, func(change Change) bool { return len(change.Losses) > 0 }) {
		return changes, errors.New("nothing was changed, as figures would be lost or wrong for good; add --force to accept that")
	}
	revisions := map[revision.Revision]map[uint64]revision.Places{}
	for _, change := range changes {
		r := newRevision(change.history, change.settings, change.From)
		r.Forced = r.Forced || change.expiring
		revisions[r] = logs.places(change.From)
	}
	return changes, c.revise(ctx, registry, metrics[0], revisions)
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
	revisions map[revision.Revision]map[uint64]revision.Places) error {
	if c.cfg.IDSecret != "" {
		if _, err := registry.Keys(c.cfg.IDSecret); err != nil {
			return err
		}
		if err := c.DB.ChooseSecret(ctx, c.cfg.IDSecret); err != nil {
			return err
		}
	}
	return c.DB.Revise(ctx, registry, rulesOf(m), revisions)
}

// toUpdate chooses the metrics, and refuses those that only a rebuild can change.
func (c *Catalog) toUpdate(registry *sinks.Registry, o UpdateOptions) (metrics []config.Metric, _ error) {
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
		if len(changesSince(h.Latest(), m)) > 0 || named && o.From != "" {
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

func (c *Catalog) planChange(ctx context.Context, logs *survey, m config.Metric, from string) (change Change, err error) {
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
	if from != "" {
		if change.From, err = calendar.ParseRelative(from, calendar.Today(c.cfg.Location)); err != nil {
			return change, fmt.Errorf("--from: %w", err)
		}
	}
	if change.From < h.Closed {
		return change, fmt.Errorf("the days of metric %q before %v are past retention, and their figures are final", m.Name, h.Closed)
	}
	for _, l := range limits {
		switch {
		case l.doubtful:
			change.Doubts = append(change.Doubts, l.why)
		case change.From < l.from:
			change.expiring = change.expiring || l.expiring
			change.Losses = append(change.Losses, fmt.Sprintf("%s, so only the days from %v on can be counted again whole", l.why, l.from))
		}
	}
	if seam := describeSeam(h, m, change.From); seam != "" {
		change.Losses = append(change.Losses, seam)
	}
	return change, nil
}

// describeSeam says what goes wrong where two definitions meet, if they find an event's day in different ways.
func describeSeam(h *revision.History, m config.Metric, from calendar.Day) string {
	if from == 0 {
		return ""
	}
	before := parseDefinition(h.Owner(from - 1).Definition)
	if !slices.Equal(before.Time.Paths, m.Time.Paths) || before.TSTimezone != m.TSTimezone || before.DateOrder != m.DateOrder {
		return fmt.Sprintf("times are now read in another way, so an event that this moves across the start of %v "+
			"is counted twice, or not at all", from)
	}
	was, is := startOf(from, before.Timezone), startOf(from, m.Timezone)
	outcome := "counted twice"
	if was.Before(is) {
		was, is, outcome = is, was, "not counted"
	}
	if was.Equal(is) {
		return ""
	}
	const moment = "2006-01-02 15:04"
	return fmt.Sprintf("days now begin at another hour, so events from %s to %s UTC are %s", is.Format(moment), was.Format(moment), outcome)
}

func startOf(day calendar.Day, timezone string) time.Time {
	zone, err := time.LoadLocation(timezone)
	if err != nil {
		zone = time.UTC // a worker would refuse it
	}
	year, month, date := day.Time().Date()
	return time.Date(year, month, date, 0, 0, 0, 0, zone).UTC()
}

// fixedDifference names what has changed that all of a metric's days must share.
func fixedDifference(h *revision.History, m config.Metric) string {
	for _, r := range []revision.Revision{h.Current(), h.Latest()} {
		switch stored := parseDefinition(r.Definition); {
		case stored.Kind != m.Kind:
			return fmt.Sprintf("its kind was %s and is now %s", stored.Kind, m.Kind)
		case stored.Precision != m.Precision:
			return fmt.Sprintf("hll.precision was %d and is now %d", stored.Precision, m.Precision)
		}
	}
	return ""
}

// Summary says in a sentence which days are counted again.
func (c Change) Summary() string {
	why := ""
	if len(c.Differences) > 0 {
		why = " (" + strings.Join(c.Differences, "; ") + ")"
	}
	switch {
	case !c.Daily:
		return fmt.Sprintf("%s has no days: what Kafka holds is read again and added, and nothing is taken away%s.", c.Metric, why)
	case c.From == 0:
		return fmt.Sprintf("%s is counted again from its first day%s.", c.Metric, why)
	}
	return fmt.Sprintf("%s is counted again from %v, and earlier days keep their figures%s.", c.Metric, c.From, why)
}
