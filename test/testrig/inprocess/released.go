package inprocess

import (
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/update"
)

// DefineAsReleased stores the settings' metrics with the second reader, which keeps names as they were sent. It returns the site.
func (s *Site) DefineAsReleased() *Site {
	s.T.Helper()
	for _, m := range s.Config().Metrics {
		m.Reader = metric.Reader2
		s.Must(registry.Define(s.T.Context(), s.DB, s.Registry(), m, nil, nil))
	}
	return s
}

// Update has every metric that has changed counted again from a day on, and makes that live.
func (s *Site) Update(from string) []update.Change {
	s.T.Helper()
	changes, err := update.Updater(s.Planner()).Update(s.T.Context(), update.Options{From: from})
	s.Must(err)
	s.Drain()
	return changes
}
