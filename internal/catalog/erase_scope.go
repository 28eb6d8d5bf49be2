package catalog

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"slices"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/sinks"
)

// checkSpared refuses a misspelt field in erase.spare, as that would spare nothing.
func (c *Catalog) checkSpared(registry *sinks.Registry) error {
	var counted []string
	for _, fields := range registry.StoredFields() {
		for _, f := range fields {
			counted = append(counted, f.Paths...)
		}
	}
	for _, paths := range c.cfg.Fields {
		counted = append(counted, paths...)
	}
	for _, m := range c.cfg.Metrics {
		for role := range m.Roles() {
			counted = append(counted, m.Named(role).Paths...)
		}
	}
	for _, path := range c.cfg.Erasable.Spared {
		if !slices.Contains(counted, path) {
			return fmt.Errorf("erase.spare: no metric counts by %q", path)
		}
	}
	return nil
}

// chooseSites returns the sites from which each id is to be erased, where nil is all. It refuses short ids that may be something else's.
func (c *Catalog) chooseSites(ctx context.Context, registry *sinks.Registry, r EraseRequest) (func(id string) []string, error) {
	r.IDs = slices.DeleteFunc(slices.Clone(r.IDs), func(id string) bool { return !erasure.IsShort(id) })
	if len(r.IDs) == 0 {
		return r.named, nil
	}
	found, err := c.surveyIDs(ctx, registry, r)
	if err != nil {
		return nil, err
	}
	if err := found.refusal(); err != nil {
		return nil, err
	}
	if r.Sites != nil || r.AllSites {
		return r.named, nil
	}
	// Another site's user of the same id may be in records that are still unread.
	sites := found.sitesOfShortIDs()
	return func(id string) []string { return sites[id] }, nil
}

// named returns the sites that the request names, for any id.
func (r EraseRequest) named(string) []string { return r.Sites }

// surveyIDs finds where the ids are stored.
func (c *Catalog) surveyIDs(ctx context.Context, registry *sinks.Registry, r EraseRequest) (*findings, error) {
	keys, err := c.DB.Keys(ctx, c.cfg.IDSecret)
	if err != nil {
		return nil, err
	}
	if keys == nil { // then no id is stored as an alias, and any will do
		keys = erasure.NewKeys(rand.Text())
	}
	endless := map[uint64][]int64{}
	for _, source := range registry.Sources {
		endless[source.ID] = nil
	}
	swept, err := c.DB.Survey(ctx, keys, c.newErasures(keys, r.IDs, r.named, endless), r.IDs)
	if err != nil {
		return nil, err
	}
	found := c.newFindings(keys, r, swept)
	earlier, err := c.DB.Erasures(ctx, func(e *erasure.Erasure) bool { return e.Sites() != nil })
	found.earlier = erasure.NewSet(keys, earlier)
	return found, err
}

// newErasures makes one for each scope that some of the ids have.
func (c *Catalog) newErasures(keys *erasure.Keys, ids []string, sites func(id string) []string,
	ends map[uint64][]int64) []*erasure.Erasure {
	scopes, idsByScope := map[string]*erasure.Scope{}, map[string][]string{}
	for _, id := range ids {
		scope := erasure.Scope{Sites: sites(id), Short: erasure.IsShort(id), Layout: c.cfg.Erasable.Layout}
		name := fmt.Sprintf("%t %q", scope.Short, scope.Sites)
		scopes[name], idsByScope[name] = &scope, append(idsByScope[name], id)
	}
	var erasures []*erasure.Erasure
	for _, name := range slices.Sorted(maps.Keys(scopes)) {
		e := erasure.New(keys, idsByScope[name])
		e.ID, e.Ends = mathrand.Uint64(), ends
		e.Spared, e.Scope = c.cfg.Erasable.Spared, scopes[name]
		erasures = append(erasures, e)
	}
	return erasures
}
