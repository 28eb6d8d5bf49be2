package erasure

import (
	"slices"

	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
)

// BearsOn reports whether a worker that starts at some places must know of the erasure.
// So one that they have passed costs nothing, once its users' returns need no marks.
func (e *Erasure) BearsOn(starts []Place) bool {
	return e.Age() < MarkedFor || slices.ContainsFunc(starts, e.Follows)
}

// Mask takes the erased ids out of an event, and reports whether any of it is left to count.
// It then still adds to totals and sketches, but stores those ids by name nowhere.
func (s *Set) Mask(m *metric.Definition, e *metric.Event, at Place) (counts bool) {
	erased := func(id []byte, role metric.Role) bool { return s.Covers(id, m.Named(role), e.Site, at) }
	key, user := erased(e.Key, metric.AsKey), erased(e.Member, metric.AsMember)
	if len(e.Author) > 0 {
		user = erased(e.Member, metric.AsItem) || erased(e.Author, metric.AsAuthor)
	}
	if (key || user) && !kinds.Named(m.Kind).Daily() { // which has no total to add to
		return false
	}
	if key {
		e.Key = nil
	}
	if e.Cell != nil {
		e.Cell = withoutErased(*e.Cell, func(i int, value []byte) bool { return erased(value, metric.AsDimension+metric.Role(i)) })
	}
	if user {
		e.Token = s.keys.AppendToken(nil, e.Day, e.StoredMember())
	}
	return true
}

// withoutErased keeps the cell's combination, so that its counts go on as before.
func withoutErased(c cell.Labelled, erased func(dimension int, value []byte) bool) *cell.Labelled {
	c.Values = slices.Clone(c.Values) // other metrics share them
	for i, value := range c.Values {
		if erased(i, value) {
			c.Values[i] = []byte(cell.Erased)
		}
	}
	return &c
}
