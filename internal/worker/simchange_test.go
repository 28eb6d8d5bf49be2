package worker

import (
	"context"
	"slices"

	"github.com/headcount/headcount/internal/base/erasure"
	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/sinks"
)

func (s *simStore) histories() map[string]*revision.History { return nil }

func (s *simStore) Erasures(context.Context, func(*erasure.Erasure) bool) ([]*erasure.Erasure, error) {
	return nil, nil
}

func (w *world) counted(registry *sinks.Registry) []catalog.Metric {
	all := slices.Clone(w.plan.Metrics)
	for i := range all {
		all[i].Closed = registry.Closed
	}
	return all
}
