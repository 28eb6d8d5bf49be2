package erasure

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"slices"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/spelling"
)

// checkSpared refuses a misspelt field in erase.spare, as that would spare nothing.
func (x Eraser) checkSpared(seen *registry.Registry) error {
	var counted []string
	for _, fields := range storedFields(seen) {
		for _, f := range fields {
			counted = append(counted, f.Paths...)
		}
	}
	for _, paths := range x.Config.Fields {
		counted = append(counted, paths...)
	}
	for _, m := range x.Config.Metrics {
		for role := range m.Roles() {
			counted = append(counted, m.Named(role).Paths...)
		}
	}
	for _, path := range x.Config.Erasable.Spared {
		if !slices.Contains(counted, path) {
			return fmt.Errorf("erase.spare: no metric counts by %q", path)
		}
	}
	return nil
}

// chooseSites returns the sites from which each id is to be erased, where nil is all. It refuses short ids that may be something else's.
func (x Eraser) chooseSites(ctx context.Context, seen *registry.Registry, r Request) (func(id string) []string, error) {
	r.IDs = slices.DeleteFunc(slices.Clone(r.IDs), func(id string) bool { return !IsShort(id) })
	if len(r.IDs) == 0 {
		return r.named, nil
	}
	found, err := x.surveyIDs(ctx, seen, r)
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
	return func(id string) []string { return sites[spelling.Respell(id)] }, nil
}

// withStoredSpellings adds to the ids each spelling in which a table has one of them, if an alias may have been made of that.
func (x Eraser) withStoredSpellings(ctx context.Context, seen *registry.Registry, r Request) ([]string, error) {
	if !slices.ContainsFunc(untidyRevisions(seen), func(each registry.Revision) bool { return each.Definition.HashesIDs() }) {
		return r.IDs, nil
	}
	found, err := x.surveyIDs(ctx, seen, r)
	if err != nil {
		return nil, err
	}
	return sortedSet(slices.Concat(r.IDs, found.spellings)), nil
}

// untidyRevisions lists those that store names as they were sent.
func untidyRevisions(seen *registry.Registry) (all []registry.Revision) {
	for _, h := range seen.Histories {
		all = append(all, slices.DeleteFunc(slices.Clone(h.Revisions), registry.Revision.Tidies)...)
	}
	return all
}

// named returns the sites that the request names, for any id.
func (r Request) named(string) []string { return r.Sites }

// surveyIDs finds where the ids are stored.
func (x Eraser) surveyIDs(ctx context.Context, seen *registry.Registry, r Request) (*findings, error) {
	keys, err := LoadKeys(ctx, x.DB, x.Config.IDSecret)
	if err != nil {
		return nil, err
	}
	if keys == nil { // then no id is stored as an alias, and any will do
		keys = NewKeys(rand.Text())
	}
	endless := map[uint64][]int64{}
	for _, source := range seen.Sources {
		endless[source.ID] = nil
	}
	swept, err := survey(ctx, x.DB, keys, x.newErasures(keys, r.IDs, r.named, endless), r.IDs)
	if err != nil {
		return nil, err
	}
	found := x.newFindings(keys, r, swept)
	earlier, err := List(ctx, x.DB, func(e *Erasure) bool { return e.Sites() != nil })
	found.earlier = NewSet(keys, earlier)
	return found, err
}

// newErasures makes one for each scope that some of the ids have.
func (x Eraser) newErasures(keys *Keys, ids []string, sites func(id string) []string,
	ends map[uint64][]int64) []*Erasure {
	scopes, idsByScope := map[string]*Scope{}, map[string][]string{}
	for _, id := range ids {
		scope := Scope{Sites: sites(id), Short: IsShort(id), Layout: fieldsOf(x.Config).Layout}
		name := fmt.Sprintf("%t %q", scope.Short, scope.Sites)
		scopes[name], idsByScope[name] = &scope, append(idsByScope[name], id)
	}
	var erasures []*Erasure
	for _, name := range slices.Sorted(maps.Keys(scopes)) {
		e := New(keys, idsByScope[name])
		e.ID, e.Ends = mathrand.Uint64(), ends
		e.Spared, e.Scope = x.Config.Erasable.Spared, scopes[name]
		erasures = append(erasures, e)
	}
	return erasures
}
