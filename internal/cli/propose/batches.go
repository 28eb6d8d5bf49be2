package propose

import (
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/spelling"
)

// nesting is an event, and then the objects around it from the nearest on.
type nesting []object

// eventsAt follows the steps of events_at through objects and arrays. Several steps may be one name with dots.
func eventsAt(from nesting, steps []string) (events []nesting, found bool) {
	if len(steps) == 0 {
		return []nesting{from}, true
	}
	for end := 1; end <= len(steps) && !found; end++ {
		held := from[0][strings.Join(steps[:end], ".")]
		items, isArray := asObjects(held)
		if o := asObject(held); o != nil {
			items = []object{o}
		}
		found = isArray && len(items) == 0
		for _, item := range items {
			inner, foundHere := eventsAt(append(nesting{item}, from...), steps[end:])
			events, found = append(events, inner...), found || foundHere
		}
	}
	return events, found
}

var batchLabel = endsIn("batch|events|records|messages|hits|data|payload|logs|spans|entries|(page )?views")

// findBatch returns the path of the arrays that hold the events, or "" if each object is one. An order's items are no events.
// It looks from the outside in, and takes the first whose objects have known types, or else the first that are like events at all.
func findBatch(opened []record, outer *survey, c clocks) (likely string) {
	const mostTries = 16
	arrays := outer.arrays("")
	for i := 0; i < min(len(arrays), mostTries); i++ {
		path := arrays[i]
		inner := newSurvey(itemsAt(opened, path), "")
		has := func(r role) bool {
			return 2*len(inner.having(inner.events, inner.choose(r, inner.events).paths...)) > len(inner.events)
		}
		types := meaningsIn(inner.cellsAt(inner.events, inner.choose(typeRole, inner.events).paths))
		isBatch := batchLabel.MatchString(labelOf(path)) && (has(typeRole) || has(pageRole) || has(c.role()))
		if types[pageView] || isBatch && len(types) > 0 {
			return path
		}
		if isBatch && likely == "" {
			likely = path
		}
		arrays = append(arrays, inner.arrays(path+".")...)
	}
	return likely
}

// arrays lists the paths that lead to arrays of objects, each after a prefix.
func (s *survey) arrays(prefix string) (paths []string) {
	for _, c := range s.columns {
		if c.holdsObjects && spelling.InValue(c.path) {
			paths = append(paths, prefix+c.path)
		}
	}
	slices.Sort(paths)
	return paths
}

// itemsAt returns records of only the objects at a path.
func itemsAt(opened []record, path string) []record {
	items, steps := make([]record, len(opened)), spelling.Path(path)
	for i, r := range opened {
		items[i].Time = r.Time
		for _, o := range r.objects {
			events, _ := eventsAt(nesting{o}, steps)
			for _, e := range events {
				items[i].objects = append(items[i].objects, e[0])
			}
		}
	}
	return items
}
