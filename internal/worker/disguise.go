package worker

import (
	"context"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/cell"
	"github.com/headcount/headcount/internal/base/erasure"
	"github.com/headcount/headcount/internal/base/kind"
)

// disguise is what keeps ids out of a lane's rows.
type disguise struct {
	keys         *erasure.Keys
	erased       *erasure.Set // shared with the session's other lanes
	erasedBefore int64        // the position from which no record is erased
	alias        []byte
	limit        limit
}

// loadErasures follows the laying out of the lanes. Usually they have passed every erasure, and then none costs anything.
func (s *session) loadErasures(ctx context.Context) error {
	if s.plan.Erasures == 0 {
		return nil
	}
	ahead, err := s.worker.store.Erasures(ctx, func(e *erasure.Erasure) bool {
		return slices.ContainsFunc(s.lanes, func(l *lane) bool {
			return l.source.Position(l.at.Index, l.next.Offset) < e.End(l.source.ID, l.at.Index)
		})
	})
	if err != nil {
		return err
	}
	erased := erasure.NewSet(s.plan.Keys, ahead)
	for _, l := range s.lanes {
		l.erased, l.erasedBefore = erased, erased.End(l.source.ID, l.at.Index)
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
	erased := func(id []byte, from config.Field) bool {
		by := l.erased.Covering(id, at)
		return by != nil && !by.Spares(from.Paths)
	}
	key, user := erased(e.Key, to.metric.Key), erased(e.Member, to.metric.Member)
	if len(e.Author) > 0 { // then the member is an item's id
		user = erased(e.Author, config.Field{})
	}
	if (key || user) && !kind.Named(to.metric.Kind).Daily { // which has no total to add to
		return nil
	}
	if key {
		e.Key = nil
	}
	if e.Cell != nil {
		e.Cell = withoutErased(*e.Cell, func(i int, value []byte) bool { return erased(value, to.metric.By[i].Field) })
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
