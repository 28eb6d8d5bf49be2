package registry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
)

// Claim is a revision that is pending or has days.
type Claim struct {
	Revision
	Of   *History
	Days calendar.Span
	Kind *kind.Kind
}

// Has reports whether a day is the revision's, or will be.
func (c Claim) Has(day uint16) bool {
	return c.Of != nil && c.Days.From <= calendar.Day(day) && calendar.Day(day) <= c.Days.To
}

// gatherHistories puts together what several classes of entries say about each metric.
func (r *Registry) gatherHistories() error {
	byID, zones := map[uint64]*History{}, r.storedZones()
	for _, e := range r.entries {
		if e.Class != "metric" {
			continue
		}
		if e.Body == "" {
			r.Dropped[e.Name] = true
			continue
		}
		first, err := r.firstRevision(e, zones)
		if err != nil {
			return err
		}
		h := &History{Name: e.Name, Revisions: []Revision{first},
			Closed: calendar.Day(r.Closed.Of(e.ID)), Sealed: calendar.Day(r.Sealed.Of(e.ID))}
		r.Histories[e.Name], byID[e.ID] = h, h
	}
	later, err := r.laterRevisions(zones)
	if err != nil {
		return err
	}
	for _, each := range later {
		if h := byID[each.History]; h != nil {
			h.Add(each)
		} else {
			r.Discarded = append(r.Discarded, each.ID)
		}
	}
	for _, h := range r.Histories {
		r.addClaims(h)
	}
	slices.Sort(r.Discarded)
	return nil
}

func (r *Registry) firstRevision(e Entry, zones metric.StoredZones) (Revision, error) {
	first := Revision{ID: e.ID, History: e.ID, Text: e.Body, Rules: r.Entry(Bookkeeping, firstRulesName(e.ID)).Body, Live: true}
	first.parse(zones)
	if err := json.Unmarshal([]byte(cmp.Or(r.Entry(Bookkeeping, firstMaxIDsName(e.ID)).Body, "null")), &first.MaxIDs); err != nil {
		return first, fmt.Errorf("the stored max_ids of metric %q: %w", e.Name, err)
	}
	return first, nil
}

func (r *Registry) laterRevisions(zones metric.StoredZones) (all []Revision, _ error) {
	live := map[string]bool{}
	for _, e := range r.entries {
		if e.Class != "live" {
			continue
		}
		for id := range strings.FieldsSeq(e.Name) {
			live[id] = true
		}
	}
	for _, e := range r.entries {
		if e.Class != "revision" {
			continue
		}
		id := fmt.Sprint(e.ID)
		found := Revision{ID: e.ID, Live: live[id], Failure: r.Entry("failure", id).Body}
		if err := json.Unmarshal([]byte(e.Body), &found); err != nil {
			return nil, fmt.Errorf("the stored revision %s: %w", id, err)
		}
		found.parse(zones)
		all = append(all, found)
	}
	return all, nil
}

// addClaims passes over a definition that is not even JSON. A program that used release 0.1.0 as a library could store any text.
func (r *Registry) addClaims(h *History) {
	for _, each := range h.Revisions {
		days, some := h.Claimed(each)
		switch {
		case h.Replaced(each):
			r.Discarded = append(r.Discarded, each.ID)
		case some && !each.IsGarbled():
			r.Claims[each.ID] = Claim{each, h, days, kinds.Named(each.Definition.Kind)}
		}
	}
}

// MetricNames gives the metric of every revision that is counted, by the revision's id.
func (r *Registry) MetricNames() map[uint64]string {
	byID := map[uint64]string{}
	for name, h := range r.Histories {
		for _, each := range h.Revisions {
			if _, counted := h.Counted(each); counted {
				byID[each.ID] = name
			}
		}
	}
	return byID
}
