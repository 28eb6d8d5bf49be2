package erasure

import (
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/metric"
)

// fields is what the settings say of those in which an id may be found.
type fields struct {
	Layout
	Spared, Things []string
	Names          map[string]string
}

func fieldsOf(cfg *config.Config) fields {
	e := cfg.Erasable
	return fields{Layout{e.Users, e.Inputs, e.Site, cfg.Input.EventsAt, cfg.Input.Missing}, e.Spared, e.Things, e.Names}
}

// Undecided reports whether nothing tells if a short id in a field is a user's.
func (s fields) Undecided(f metric.Named) bool {
	return len(f.Paths) > 0 && !f.Among(s.Spared) && !s.HoldsUsers(f.Paths) && !f.Among(s.Things)
}

// Name returns what the settings call a field, or else its first path.
func (s fields) Name(f metric.Named) string {
	if len(f.Paths) == 0 {
		return ""
	}
	if name := s.Names[f.Paths[0]]; name != "" {
		return name
	}
	return f.Paths[0]
}
