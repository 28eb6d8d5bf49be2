package decode

import (
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/spelling"
)

// dialect is a way to find a record's type, time and site. The metrics of one Config share one, but revisions may differ.
type dialect struct {
	eventType, site field
	clock           *clock
	metrics         []int
	lastDay         calendar.Day       // of any of those
	routes          map[string][]route // by folded type; those with the latest days first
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

// route finds the metrics that read the record's type.
func (d *reader) route(t *dialect) ([]route, error) {
	d.fault = nil
	spelled := d.id(&t.eventType)
	if d.fault != nil {
		return nil, d.fault
	}
	for i := range t.seen {
		if t.seen[i].spelled == string(spelled) {
			return t.seen[i].routes, nil
		}
	}
	start := len(d.scratch)
	d.scratch = spelling.Fold(d.scratch, spelled)
	routes := t.routes[string(d.scratch[start:])]
	if len(t.seen) < maxSeenTypes {
		t.seen = append(t.seen, seenType{string(spelled), routes})
	}
	return routes, nil
}
