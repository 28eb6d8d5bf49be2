package sinks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/base/kind"
	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/calendar"
)

// outline is what this package needs of a revision.
type outline struct {
	revision.Revision
	of   *revision.History
	days calendar.Span
	rule calendar.Rule
	kind kind.Kind
}

// awaited reports whether retention waits for the revision. A kind that is not known may have days.
func (o outline) awaited() bool {
	_, counted := o.of.Counted(o.Revision)
	return counted && (o.kind.Daily || !o.kind.Known())
}

// has reports whether a day is the revision's, or will be.
func (o outline) has(day uint16) bool {
	return o.of != nil && o.days.From <= calendar.Day(day) && calendar.Day(day) <= o.days.To
}

// gatherHistories puts together what several classes of entries say about each metric.
func (r *Registry) gatherHistories() error {
	r.Histories, r.outlines, r.unreadable = map[string]*revision.History{}, map[uint64]outline{}, map[string]error{}
	byID := map[uint64]*revision.History{}
	for name, m := range r.Metrics {
		if m.Definition == "" {
			continue
		}
		rules := r.entry(bookkeeping, firstRulesName(m.ID)).body
		first := revision.Revision{ID: m.ID, History: m.ID, Definition: m.Definition, Rules: rules, Live: true}
		if err := json.Unmarshal([]byte(cmp.Or(r.entry(bookkeeping, firstMaxIDsName(m.ID)).body, "null")), &first.MaxIDs); err != nil {
			return fmt.Errorf("the stored max_ids of metric %q: %w", name, err)
		}
		h := &revision.History{Name: name, Revisions: []revision.Revision{first},
			Closed: calendar.Day(r.retention.Closed.Of(m.ID)), Sealed: calendar.Day(r.retention.Sealed.Of(m.ID))}
		r.Histories[name], byID[m.ID] = h, h
	}
	later, err := r.laterRevisions()
	if err != nil {
		return err
	}
	for _, each := range later {
		if h := byID[each.History]; h != nil {
			h.Add(each)
		} else {
			r.discarded = append(r.discarded, each.ID)
		}
	}
	for name, h := range r.Histories {
		r.Metrics[name] = StoredMetric{ID: h.Current().ID, Definition: h.Current().Definition}
		r.outline(h)
	}
	slices.Sort(r.discarded)
	return nil
}

func (r *Registry) laterRevisions() (all []revision.Revision, _ error) {
	live := map[string]bool{}
	for _, e := range r.entries {
		if e.class != "live" {
			continue
		}
		for id := range strings.FieldsSeq(e.name) {
			live[id] = true
		}
	}
	for _, e := range r.entries {
		if e.class != "revision" {
			continue
		}
		id := fmt.Sprint(e.id)
		found := revision.Revision{ID: e.id, Live: live[id], Failure: r.entry("failure", id).body}
		if err := json.Unmarshal([]byte(e.body), &found); err != nil {
			return nil, fmt.Errorf("the stored revision %s: %w", id, err)
		}
		all = append(all, found)
	}
	return all, nil
}

// outline cannot fail, as Define takes any text. A rollup tells of the definitions that it has to pass over.
func (r *Registry) outline(h *revision.History) {
	for _, each := range h.Revisions {
		if h.Replaced(each) {
			r.discarded = append(r.discarded, each.ID)
			continue
		}
		days, some := h.Claimed(each)
		if !some {
			continue
		}
		var stored struct {
			Kind string
			calendar.Rule
		}
		if err := json.Unmarshal([]byte(each.Definition), &stored); err != nil {
			r.unreadable[h.Name] = err
			continue
		}
		r.outlines[each.ID] = outline{each, h, days, stored.Rule, kind.Named(stored.Kind)}
	}
}
