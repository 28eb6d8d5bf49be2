package decode

import (
	"slices"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
)

// dialect is a way to find a record's type, time and site. The metrics of one Config share one, but revisions may differ.
type dialect struct {
	eventType, site field
	clock           *clock
	metrics         []int
	lastDay         calendar.Day       // of any of those
	routes          map[string][]route // by folded type; those with the latest days first
	ofOthers        []route            // for any other type
	seen            []seenType
}

type route struct {
	metric int
	remove bool
}

// seenType spares the usual spellings of a type the folding and the map.
type seenType struct {
	spelled string
	routes  []route
}

const maxSeenTypes = 16

func (t *dialect) findSeen(spelled []byte) *seenType {
	for i := range t.seen {
		if t.seen[i].spelled == string(spelled) {
			return &t.seen[i]
		}
	}
	return nil
}

// addRoute takes the metrics in order. A type that a metric names beats its metric.AnyType.
func (t *dialect) addRoute(m manner, name string, r route) {
	isOfMetric := func(other route) bool { return other.metric == r.metric }
	if name == metric.AnyType && !m.isEarlierReader() {
		t.ofOthers = append(t.ofOthers, r)
		for known, routes := range t.routes {
			if !slices.ContainsFunc(routes, isOfMetric) {
				t.routes[known] = append(routes, r)
			}
		}
		return
	}
	name = m.version.Spell(name)
	if t.routes[name] == nil {
		t.routes[name] = slices.Clone(t.ofOthers)
	}
	t.routes[name] = append(slices.DeleteFunc(t.routes[name], isOfMetric), r)
}

// route finds the metrics that read the record's type.
func (d *reader) route(t *dialect) ([]route, error) {
	d.fault = nil
	if v := t.eventType.first; v != nil && v.Type == format.String { // one that was seen is sound and tidy
		if seen := t.findSeen(v.Text); seen != nil {
			return seen.routes, nil
		}
	}
	spelled := d.id(&t.eventType)
	if d.fault != nil {
		return nil, d.fault
	}
	if seen := t.findSeen(spelled); seen != nil {
		return seen.routes, nil
	}
	start := len(d.scratch)
	d.scratch = spelling.Fold(d.scratch, spelled)
	routes, named := t.routes[string(d.scratch[start:])]
	if !named {
		routes = t.ofOthers
	}
	if len(t.seen) < maxSeenTypes {
		t.seen = append(t.seen, seenType{string(spelled), routes})
	}
	return routes, nil
}
