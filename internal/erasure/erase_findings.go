package erasure

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/spelling"
)

// Erased is what an erasure found.
type Erased struct {
	IDs      int
	NotFound []string // those that it took from no figure
	Letters  int
	// Taken has where the ids go from. Kept has where they stay, as they are something else's there.
	Taken, Kept []Holder
	// Undecided names the fields of which the settings do not say whether they hold users, if any id is short.
	Undecided []string
}

// Holder is a metric's field on one site, with how many of the ids it has.
type Holder struct {
	Metric, Field, Site string
	IDs                 int
}

// findings is what a search found, by the tidy ids and sites of the request, and not by their aliases or spellings.
type findings struct {
	request     Request
	fields      fields
	occurrences map[Occurrence]bool // whether each is taken
	letters     [][]Mention
	earlier     *Set     // the erasures that chose sites; only a survey has them
	spellings   []string // of the ids, as they are stored
}

func (x Eraser) newFindings(keys *Keys, r Request, swept Swept) *findings {
	f := &findings{request: r, fields: fieldsOf(x.Config), occurrences: map[Occurrence]bool{}, letters: swept.Letters}
	byAlias := map[string]string{}
	var tidy []string
	for _, id := range r.IDs {
		tidy = append(tidy, spelling.Respell(id))
		for _, alias := range keys.aliases(id) {
			byAlias[alias] = id
		}
	}
	f.request.IDs = sortedSet(tidy)
	for at, taken := range swept.Occurrences {
		stored := cmp.Or(byAlias[at.ID], at.ID)
		f.spellings = append(f.spellings, stored)
		if at.Field.Metric != "" { // else no view shows it
			at.ID, at.Site = spelling.Respell(stored), spelling.Tidy(at.Site)
			f.occurrences[at] = f.occurrences[at] || taken
		}
	}
	return f
}

// sitesOfShortIDs returns those on which each is a user's, or was until it was erased. So a second run does not turn to another site.
func (f *findings) sitesOfShortIDs() map[string][]string {
	sites := map[string][]string{}
	note := func(id, site string) {
		if IsShort(id) && !slices.Contains(sites[id], site) {
			sites[id] = append(sites[id], site)
		}
	}
	for at, taken := range f.occurrences {
		if taken {
			note(at.ID, at.Site)
		}
	}
	for _, m := range slices.Concat(f.letters...) {
		if m.HasSite {
			note(m.ID, m.Site)
		}
	}
	for _, id := range f.request.IDs {
		for _, e := range f.earlier.Of([]byte(id)) {
			for _, site := range e.Sites() {
				note(id, site)
			}
		}
	}
	return sites
}

// refusal says why it cannot be told whose the short ids are, if so. It quotes no id, as it may end up in a log.
func (f *findings) refusal() error {
	if err := errors.Join(f.refuseFields(), f.refuseSites()); err != nil {
		return fmt.Errorf("%w\nnothing was erased", err)
	}
	return nil
}

func (f *findings) refuseFields() error {
	metrics := map[string][]string{} // by field
	for at := range f.occurrences {
		onChosenSite := f.request.Sites == nil || slices.Contains(f.request.Sites, at.Site)
		if IsShort(at.ID) && onChosenSite && f.fields.Undecided(at.Field.Named) {
			name := f.fields.Name(at.Field.Named)
			metrics[name] = append(metrics[name], at.Field.Metric)
		}
	}
	var refusals []error
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		refusals = append(refusals, fmt.Errorf("the field %q of %s has a short id, which may be a user's there or something else's; "+
			"add the field to erase.fields if it holds users, or to erase.spare if not",
			name, strings.Join(sortedSet(metrics[name]), ", ")))
	}
	return errors.Join(refusals...)
}

func (f *findings) refuseSites() error {
	if f.request.Sites != nil || f.request.AllSites {
		return nil
	}
	ambiguous := 0
	var sites []string
	for _, own := range f.sitesOfShortIDs() {
		if len(own) > 1 {
			ambiguous++
			sites = append(sites, own...)
		}
	}
	if ambiguous == 0 {
		return nil
	}
	const mostNamed = 20
	sites = sortedSet(sites)
	return fmt.Errorf("more than one site has or had %s, perhaps for different users; among them are %q; "+
		"name the user's with --site, or add --all-sites", english.Plural(ambiguous, "short id", ""), sites[:min(len(sites), mostNamed)])
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func (f *findings) summary(seen *registry.Registry) *Erased {
	erased := &Erased{IDs: len(f.request.IDs), Letters: len(f.letters), Taken: f.holders(true), Kept: f.holders(false)}
	found := map[string]bool{}
	for at, taken := range f.occurrences {
		found[at.ID] = found[at.ID] || taken
	}
	erased.NotFound = slices.DeleteFunc(slices.Clone(f.request.IDs), func(id string) bool { return found[id] })
	if slices.ContainsFunc(f.request.IDs, IsShort) {
		erased.Undecided = f.undecided(seen)
	}
	return erased
}

func (f *findings) undecided(seen *registry.Registry) (names []string) {
	for _, fields := range storedFields(seen) {
		for _, stored := range fields {
			if f.fields.Undecided(stored.Named) {
				names = append(names, f.fields.Name(stored.Named))
			}
		}
	}
	return sortedSet(names)
}

// holders lists those from which the ids are taken, or those in which they stay.
func (f *findings) holders(taken bool) (holders []Holder) {
	ids := map[Holder][]string{}
	for at, isTaken := range f.occurrences {
		if isTaken == taken {
			h := Holder{Metric: at.Field.Metric, Field: f.fields.Name(at.Field.Named), Site: at.Site}
			ids[h] = append(ids[h], at.ID)
		}
	}
	for h, some := range ids {
		h.IDs = len(sortedSet(some))
		holders = append(holders, h)
	}
	slices.SortFunc(holders, func(a, b Holder) int {
		return cmp.Or(cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Site, b.Site))
	})
	return holders
}
