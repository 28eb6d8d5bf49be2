package update

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/registry"
)

// ReadingNews says what changes for a metric that moves to the latest reader.
const ReadingNews = `The new reader gives ids, keys, sites and values of dimensions one spelling: composed, with no spaces around them,
and a UUID in lower case. A user such as "undefined" is nobody, and a time of 0 is no time. It also counts amounts with a float's noise,
names with dots, JSON inside a string, events in nested arrays, and arrays as keys. The changelog has the whole list.`

// sortsOfNames has what a note calls each.
var sortsOfNames = []struct {
	registry.Names
	one, many string
}{
	{registry.IDs, "id", ""}, {registry.Keys, "key", ""}, {registry.Sites, "site", ""},
	{registry.Values, "value of a dimension", "values of dimensions"},
}

// asSent lists the live revisions whose names are still shown as they were sent.
func asSent(h *registry.History) []registry.Revision {
	return slices.DeleteFunc(slices.Clone(h.Revisions), func(r registry.Revision) bool {
		return !r.Live || r.Tidies() || h.Respelled(r) || h.Replaced(r)
	})
}

// noteSpellings tells how many stored names the new reader spells otherwise. It quotes none, as its words may end up in a log.
func (u Updater) noteSpellings(ctx context.Context, change *Change) error {
	var ids []uint64
	hashed := false
	for _, r := range asSent(change.history) {
		ids, hashed = append(ids, r.ID), hashed || r.Definition.HashesIDs()
	}
	if change.NewReading = ids != nil; !change.NewReading {
		return nil
	}
	found, err := erasure.CountUntidy(ctx, u.DB, ids)
	if err != nil {
		return err
	}
	var counts []string
	for _, sort := range sortsOfNames {
		untidy := found[sort.Names]
		if untidy.Count == 0 {
			continue
		}
		counts = append(counts, english.Plural(int(untidy.Count), sort.one, sort.many))
		if untidy.Irregular || sort.Names != registry.IDs { // a lookup tries an id in capitals anyway
			change.untidy = append(change.untidy, sort.Names)
		}
	}
	if counts != nil {
		note := fmt.Sprintf("the spelling changes for %s that it has stored", english.OxfordWordSeries(counts, "and"))
		if u.DB.Clustered() {
			note += " on one server alone"
		}
		change.Notes = append(change.Notes, note+"; "+change.describeSpellings(found[registry.IDs].Count > 0))
	}
	if hashed && change.From > 0 {
		change.Notes = append(change.Notes, fmt.Sprintf("its ids are hashed, so it cannot be told whether any changes its spelling; "+
			"a user whose id does counts as new from %v on, and twice in a range across that day", change.From))
	}
	return nil
}

func (c Change) describeSpellings(ofIDs bool) string {
	switch {
	case !c.Daily:
		return "its rows are rewritten in the new one"
	case c.From == 0:
		return "every day gets the new one"
	}
	outcome := fmt.Sprintf("the days before %v keep the old one, and questions and `erase` find both", c.From)
	if ofIDs && c.settings.Kind == "hll" {
		outcome += "; but an estimate for a range across that day counts such a user twice"
	}
	return outcome
}

// takeOver gives each set and list among some pending revisions a tidy copy of the rows that have names as they were sent.
func (a *advancement) takeOver(ctx context.Context, ids []uint64) error {
	copied := false
	for _, id := range ids {
		heir := a.seen.Claims[id]
		from := inherited(heir)
		if from == nil {
			continue
		}
		if err := a.copyRows(ctx, heir, from); err != nil {
			return err
		}
		copied = true
	}
	if !copied {
		return nil
	}
	return a.sweeper.AfterCopy(ctx)
}

// inherited lists the revisions whose rows one takes over. It leaves those that a rebuild replaces, or is about to.
func inherited(heir registry.Claim) (ids []uint64) {
	if heir.Of == nil || !heir.Tidies() || kinds.Named(heir.Definition.Kind).Daily() {
		return nil
	}
	for _, r := range asSent(heir.Of) {
		replaces := func(newer registry.Revision) bool {
			return newer.Rebuild && newer.Failure == "" && r.Update < newer.Update && newer.Update <= heir.Update
		}
		if !slices.ContainsFunc(heir.Of.Revisions, replaces) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

func (a *advancement) copyRows(ctx context.Context, heir registry.Claim, from []uint64) error {
	patient, err := a.db.Patient()
	if err != nil {
		return err
	}
	defer patient.Close()
	for _, table := range heir.Kind.Tables() {
		if err := patient.Exec(ctx, sql.Of("take over rows", map[string]any{"Table": table, "From": from, "To": heir.ID})); err != nil {
			return err
		}
	}
	return nil
}
