package erasure

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
)

// distinctLength is the length from which an id is no other thing's by chance, nor a part of another id.
const distinctLength = 16

// IsShort reports whether an id could also be an article's, a place's or that of another site's user.
func IsShort(id string) bool {
	return utf8.RuneCountInString(spelling.Respell(id)) < distinctLength && !strings.Contains(id, "@")
}

// Scope says where an erasure's ids are users'. Its JSON is stored, so that a replay decides alike under any settings.
type Scope struct {
	// Sites are tidy, or nil for every site.
	Sites []string `json:"sites,omitempty"`
	// Short says that the ids are taken only from the paths of Users.
	Short bool `json:"short,omitempty"`
	Layout
}

// Layout says where a record has its users and its site.
type Layout struct {
	Users []string `json:"users"`
	// Inputs are the paths from which any of Users are computed.
	Inputs []string `json:"inputs,omitempty"`
	// Site is nil if the site is computed, and so cannot be read from a dead letter.
	Site     []string `json:"site,omitempty"`
	EventsAt string   `json:"events_at,omitempty"`
	// Missing has, in lower case, the values that stand for none.
	Missing []string `json:"missing,omitempty"`
}

// HoldsUsers reports whether a field that is read from some paths may have a user's id.
func (l Layout) HoldsUsers(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		return slices.ContainsFunc(l.Users, func(user string) bool { return strings.EqualFold(user, path) })
	})
}

// Takes reports whether the erasure takes its ids from a field, on a site.
func (e *Erasure) Takes(from metric.Named, site string) bool {
	return e.TakesField(from) && e.TakesSite(site)
}

// TakesField is Takes for any site.
func (e *Erasure) TakesField(f metric.Named) bool {
	switch {
	case e.Scope == nil:
		return f.Role == metric.AsAuthor || f.Role != metric.AsItem && !f.Among(e.Spared)
	case len(f.Paths) == 0: // no view shows such rows
		return true
	case f.Among(e.Spared):
		return false
	}
	return !e.Scope.Short || e.Scope.HoldsUsers(f.Paths)
}

// TakesSite is Takes for any field.
func (e *Erasure) TakesSite(site string) bool {
	return e.Sites() == nil || slices.Contains(e.Sites(), spelling.Tidy(site))
}

// Sites returns nil if the erasure takes every site.
func (e *Erasure) Sites() []string {
	if e.Scope == nil {
		return nil
	}
	return e.Scope.Sites
}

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
