package update

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/sources"
)

// Rebuild has a metric counted again with its configured definition, to replace all its figures once that has caught up.
// Unless forced, it refuses to discard figures that Kafka can no longer give back.
func (u Updater) Rebuild(ctx context.Context, name string, force bool) error {
	m, err := u.Config.Metric(name)
	if err != nil {
		return err
	}
	seen, err := registry.Open(ctx, u.DB)
	if err != nil {
		return err
	}
	h := seen.Histories[name]
	if h == nil {
		return u.startAfresh(ctx, seen, m)
	}
	logs, err := u.survey(ctx, seen)
	if err != nil {
		return err
	}
	if !force {
		losses, err := u.rebuildLosses(ctx, logs, h)
		if err != nil {
			return err
		}
		if len(losses) > 0 {
			return fmt.Errorf("a rebuild of %q would lose figures for good: %s; "+
				"add --force to accept that, or keep them with `headcount metric update`", name, strings.Join(losses, "; "))
		}
	}
	stuck, err := u.isPastACut(ctx, logs, name)
	if err != nil {
		return err
	}
	if differences := changesSince(h.Latest(), m); len(differences) > 0 {
		u.Log.Info("the rebuild changes the definition", "metric", name, "changes", strings.Join(differences, "; "))
	}
	if stuck { // so no worker could count the old revisions while the new one catches up
		return u.startAfresh(ctx, seen, m)
	}
	r := newRevision(h, m, 0)
	r.Rebuild, r.Forced = true, force && (len(logs.lost()) > 0 || hasMissedRecords(h))
	if r.MaxIDs, err = u.chooseMaxIDs(ctx, logs); err != nil {
		return err
	}
	return u.revise(ctx, seen, registry.Draft{Revision: r, Places: logs.places(0)})
}

func (u Updater) startAfresh(ctx context.Context, seen *registry.Registry, m metric.Definition) error {
	topics, err := u.Kafka.Topics(ctx)
	if err != nil {
		return err
	}
	if err := plan.Planner(u).Define(ctx, seen, sources.Known(u.Config.Kafka, seen, topics), m); err != nil {
		return err
	}
	return Purge(ctx, u.DB, u.Log.Logger)
}

// isPastACut reports whether a metric has a checkpoint that its log no longer leads up to.
func (u Updater) isPastACut(ctx context.Context, logs *survey, metric string) (bool, error) {
	revisions := logs.seen.MetricNames()
	maps.DeleteFunc(revisions, func(_ uint64, name string) bool { return name != metric })
	for _, source := range logs.sources {
		if cut, err := sources.Logs(u).IsCut(ctx, source, revisions); err != nil || cut {
			return cut, err
		}
	}
	return false, nil
}

// rebuildLosses lists every reason, so that --force accepts none unseen.
func (u Updater) rebuildLosses(ctx context.Context, logs *survey, h *registry.History) (losses []string, err error) {
	seen := logs.seen
	imported, known, err := registry.Imported(ctx, u.DB, seen, h)
	switch {
	case err != nil:
		return nil, err
	case imported > 0:
		losses = append(losses, "it holds what `headcount redis import` brought")
	case !known:
		losses = append(losses, "it may hold what `headcount redis import` brought, as the release that made it kept no record of that")
	}
	if h.Closed > 0 {
		losses = append(losses, fmt.Sprintf("the days before %v are past retention.days, and cannot be counted again", h.Closed))
	}
	for _, name := range slices.Sorted(maps.Keys(seen.Sources)) {
		if source := seen.Sources[name]; len(source.Cuts) > 0 || !sources.IsRead(u.Config.Kafka, seen, source.ID) {
			losses = append(losses, name+" is no longer read, or has lost records")
		}
	}
	return append(losses, logs.lost()...), nil
}

// lost says what the configured topics no longer hold.
func (s *survey) lost() (losses []string) {
	for _, source := range s.sources {
		if !source.SameLog() {
			losses = append(losses, source.Topic.Name+" is not the topic that was counted")
		}
	}
	for at, b := range s.bounds {
		if b.Start > 0 {
			return append(losses, fmt.Sprintf("records of %v before offset %d have expired", at, b.Start))
		}
	}
	return losses
}
