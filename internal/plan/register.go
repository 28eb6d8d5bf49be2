package plan

import (
	"context"
	"slices"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/sources"
)

// Register binds one metric as a worker would, for a writer that has no Kafka.
func (pl Planner) Register(ctx context.Context, m metric.Definition) (*registry.Registry, error) {
	for {
		seen, err := registry.Read(ctx, pl.DB)
		if err != nil {
			return nil, err
		}
		switch h := seen.Follows(m); {
		case h != nil && FixedDifference(h, m) == "":
			return seen, nil
		case seen.Dropped[m.Name]:
			return nil, retry.Refuse("metric %q was dropped; run `headcount metric rebuild %[1]s`", m.Name)
		case seen.Knows(m.Name):
			return nil, refuseChange(m, seen.Histories[m.Name])
		}
		if err := pl.define(ctx, seen, m, nil); err != nil {
			return nil, err
		}
	}
}

// register takes the next step of storing what the registry lacks for a plan, and reports whether there was any.
func (pl Planner) register(ctx context.Context, p *Plan) (wrote bool, err error) {
	for _, step := range []func(context.Context, *Plan) (bool, error){pl.registerTopics, pl.sizeForNew, pl.registerMetrics, pl.sizeForOld} {
		if wrote, err := step(ctx, p); wrote || err != nil {
			return wrote, err
		}
	}
	return false, nil
}

func (pl Planner) registerTopics(ctx context.Context, p *Plan) (wrote bool, _ error) {
	for _, topic := range p.Topics {
		changed, err := sources.Logs(pl).Register(ctx, p.Registry, topic)
		if err != nil {
			return false, err
		}
		wrote = wrote || changed
	}
	return wrote, nil
}

func (pl Planner) newMetrics(seen *registry.Registry) []metric.Definition {
	return slices.DeleteFunc(slices.Clone(pl.Config.Metrics), func(m metric.Definition) bool { return seen.Knows(m.Name) })
}

// sizeForNew comes before any definition is stored, so that after a refusal the settings can simply be changed.
func (pl Planner) sizeForNew(ctx context.Context, p *Plan) (bool, error) {
	if !dedupe.IsOpen(pl.Config.Input) || len(pl.newMetrics(p.Registry)) == 0 {
		return false, nil
	}
	if wrote, err := dedupe.Sizer(pl).ChooseForSources(ctx, p.Registry, p.Topics, pl.Config.Input); wrote || err != nil {
		return wrote, err
	}
	return false, dedupe.Sizer(pl).CheckRoomToCatchUp(ctx, p.Registry, p.Topics)
}

// sizeForOld is for a topic that is new to stored revisions.
func (pl Planner) sizeForOld(ctx context.Context, p *Plan) (bool, error) {
	for _, m := range slices.Backward(p.Metrics) {
		if dedupe.IsOpen(m.Input) {
			return dedupe.Sizer(pl).ChooseForSources(ctx, p.Registry, p.Topics, m.Input)
		}
	}
	return false, nil
}

func (pl Planner) registerMetrics(ctx context.Context, p *Plan) (wrote bool, _ error) {
	if fresh := pl.newMetrics(p.Registry); len(fresh) > 0 {
		return true, pl.Define(ctx, p.Registry, p.Sources, fresh...)
	}
	for _, m := range pl.Config.Metrics {
		if h := p.Registry.Follows(m); h != nil && p.Registry.Retired[h.ID()] {
			return true, registry.SetRetired(ctx, pl.DB, p.Registry, h.ID(), false)
		}
	}
	return false, nil
}

// Define starts metrics afresh, with no figures. It notes where the partitions start, for the sources of which records have expired.
func (pl Planner) Define(ctx context.Context, seen *registry.Registry, read map[string]*sources.Source,
	metrics ...metric.Definition) error {
	bounds, _ := pl.Kafka.Bounds(ctx) // a partition with no leader must not hold up the rest
	starts := map[uint64][]int64{}
	for _, source := range read {
		if own := source.Positions(bounds, func(b ingest.Bounds) int64 { return b.Start }); slices.Max(own) > 0 {
			starts[source.ID] = own
		}
	}
	for _, m := range metrics {
		if err := pl.define(ctx, seen, m, starts); err != nil {
			return err
		}
	}
	return nil
}

func (pl Planner) define(ctx context.Context, seen *registry.Registry, m metric.Definition, starts map[uint64][]int64) error {
	var maxIDs map[uint64]int
	if dedupe.IsOpen(m.Input) {
		maxIDs = dedupe.Raised(seen)
	}
	return registry.Define(ctx, pl.DB, seen, m, maxIDs, starts)
}
