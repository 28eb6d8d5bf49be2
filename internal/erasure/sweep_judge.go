package erasure

import (
	"context"
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
)

// finding is what one statement is to delete: some ids of one erasure, from one table.
type finding struct {
	findingName
	ids          map[string]bool
	revisions    map[metric.Role]map[uint64]bool
	days         map[uint16]bool
	sites        []string // as they are stored; nil is all
	combinations []uint64
	returned     []Return
}

type findingName struct {
	table   *kind.Table
	erasure *Erasure
	// returner is the hash of an id that has come back, or 0. Each has days of its own to be left.
	returner uint64
}

// find notes where a table has the ids, and returns what the erasures take of that.
func (w *sweep) find(ctx context.Context, table *kind.Table) ([]*finding, error) {
	hits, err := w.search(ctx, table)
	if err != nil || len(hits) == 0 {
		return nil, err
	}
	// Both are read after the search, as both are written before the rows that they speak of.
	if err := w.readRegistry(ctx); err != nil {
		return nil, err
	}
	returns, err := readReturns(ctx, w.db)
	if err != nil {
		return nil, err
	}
	byID := map[[2]uint64][]Return{}
	for r := range returns {
		byID[[2]uint64{r.Erasure, r.Hash}] = append(byID[[2]uint64{r.Erasure, r.Hash}], r)
	}
	found := map[findingName]*finding{}
	for _, h := range hits {
		for _, e := range w.set.Of([]byte(h.id)) {
			if !w.judge(h, e, returns) {
				continue
			}
			name := findingName{table: table, erasure: e}
			var returned []Return
			if own := byID[[2]uint64{e.ID, h.Hash}]; own != nil && w.bounds[e].HeedsReturns {
				name.returner, returned = h.Hash, own
			}
			if found[name] == nil {
				found[name] = &finding{findingName: name, returned: returned,
					ids: map[string]bool{}, days: map[uint16]bool{}, revisions: map[metric.Role]map[uint64]bool{}}
			}
			found[name].add(h)
		}
	}
	return slices.Collect(maps.Values(found)), nil
}

func (f *finding) add(h hit) {
	f.ids[h.id] = true
	if f.revisions[h.role] == nil {
		f.revisions[h.role] = map[uint64]bool{}
	}
	f.revisions[h.role][h.Metric] = true
	for _, day := range h.days {
		f.days[day] = true
	}
	for _, site := range h.sites {
		if f.erasure.Sites() != nil && f.erasure.TakesSite(site) && !slices.Contains(f.sites, site) {
			f.sites = append(f.sites, site)
		}
	}
	if h.combination != 0 {
		f.combinations = append(f.combinations, h.combination)
	}
}

func (f *finding) allDays() []uint16 { return slices.Sorted(maps.Keys(f.days)) }

func (f *finding) allRevisions() (all []uint64) {
	for _, inRole := range f.revisions {
		all = slices.AppendSeq(all, maps.Keys(inRole))
	}
	return all
}

// judge reports whether an erasure takes any of a hit's rows, and notes the occurrences.
func (w *sweep) judge(h hit, e *Erasure, returns map[Return]bool) (taken bool) {
	row := h.Row
	if h.role < metric.AsDimension { // no return speaks for a label
		row.Erasure = e.ID
	}
	covered := slices.ContainsFunc(h.days, func(day uint16) bool {
		row.Day = day
		return w.bounds[e].Cover(row, returns)
	})
	if !covered {
		return false
	}
	field := w.field(h.Metric, h.role)
	for _, site := range h.sites {
		at := Occurrence{h.id, site, field}
		w.Occurrences[at] = w.Occurrences[at] || e.Takes(field.Named, site)
	}
	// A label that no cell uses has no site.
	return e.TakesField(field.Named) && (len(h.sites) == 0 || slices.ContainsFunc(h.sites, e.TakesSite))
}

// unshown stands for any field of a revision that no view shows. Its rows only wait to be deleted.
var unshown = new(StoredField)

func (w *sweep) field(revision uint64, role metric.Role) *StoredField {
	if fields := w.fields[revision]; int(role) < len(fields) {
		return fields[role]
	}
	return unshown
}

func (w *sweep) readRegistry(ctx context.Context) (err error) {
	if w.seen, err = registry.Read(ctx, w.db); err != nil {
		return err
	}
	for id, fields := range storedFields(w.seen) {
		if w.fields[id] == nil { // the others are in Occurrences
			w.fields[id] = fields
		}
	}
	return nil
}

// storedFields returns, by revision and role, the fields that each revision stores by name. It leaves out what a rebuild has replaced.
func storedFields(r *registry.Registry) map[uint64][]*StoredField {
	all := map[uint64][]*StoredField{}
	for name, h := range r.Histories {
		for _, each := range h.Revisions {
			m := each.Definition
			if h.Replaced(each) || each.IsGarbled() {
				continue
			}
			for role := range m.Roles() {
				all[each.ID] = append(all[each.ID], &StoredField{m.Named(role), name})
			}
		}
	}
	return all
}
