package worker

import (
	"context"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/base/kind"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/metric/cell"
)

// disguise is what keeps ids out of a lane's rows.
type disguise struct {
	keys         *erasure.Keys
	erased       *erasure.Set // shared with the session's other lanes
	erasedBefore int64        // the position from which no record is erased
	alias        []byte
}

// loadErasures follows the laying out of the lanes. An erasure that they have passed costs nothing once it is a week old.
func (s *session) loadErasures(ctx context.Context) error {
	if s.plan.Erasures == 0 {
		return nil
	}
	wanted, err := s.worker.store.Erasures(ctx, func(e *erasure.Erasure) bool {
		return e.Age() < erasure.MarkedFor || slices.ContainsFunc(s.lanes, func(l *lane) bool {
			return l.source.Position(l.at.Index, l.next.Offset) < e.End(l.source.ID, l.at.Index)
		})
	})
	if err != nil || len(wanted) == 0 {
		return err
	}
	s.erased = erasure.NewSet(s.plan.Keys, wanted)
	for _, c := range s.counters {
		c.erased = s.erased
	}
	for _, l := range s.lanes {
		l.erased, l.erasedBefore = s.erased, s.erased.End(l.source.ID, l.at.Index)
	}
	return nil
}

// addDisguised counts an event whose member is to be hashed, or that may have an erased id.
// That still adds to totals and sketches, but is stored by name nowhere.
func (l *lane) addDisguised(to *stream, e aggregators.Event) error {
	stored := e.Member
	if to.hashed {
		l.alias = l.keys.AppendAlias(l.alias[:0], e.Member)
		e.Alias, stored = l.alias, l.alias
	}
	if e.Position >= l.erasedBefore {
		return to.windows.Add(&e)
	}
	at := erasure.Place{Source: l.source.ID, Partition: l.at.Index, Position: e.Position}
	erased := func(id []byte, role erasure.Role) bool { return l.erased.Covers(id, to.metric.Named(role), e.Site, at) }
	key, user := erased(e.Key, erasure.AsKey), erased(e.Member, erasure.AsMember)
	if len(e.Author) > 0 {
		user = erased(e.Member, erasure.AsItem) || erased(e.Author, erasure.AsAuthor)
	}
	if (key || user) && !kind.Named(to.metric.Kind).Daily { // which has no total to add to
		return nil
	}
	if key {
		e.Key = nil
	}
	if e.Cell != nil {
		e.Cell = withoutErased(*e.Cell, func(i int, value []byte) bool { return erased(value, erasure.AsDimension+erasure.Role(i)) })
	}
	if user {
		e.Token = l.keys.AppendToken(nil, e.Day, stored)
	}
	return to.windows.Add(&e)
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
