package worker

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/base/kind"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/sinks"
)

// An erased user may come back. A session that knows of the erasure stores the id only from later records, so it marks such rows,
// and sweeps leave them. Rows that lack the mark are from before the erasure, or from a writer that had not heard of it.

// markReturns gives a snapshot's running totals the position that they count from, and lists its returns.
func (s *session) markReturns(snap *snapshot) {
	if s.erased == nil {
		return
	}
	var lastDay uint16 // that a sweep may search
	for _, e := range s.erased.All() {
		lastDay = max(lastDay, e.LastDay())
	}
	returns := map[erasure.Return]bool{}
	for _, change := range snap.pending.Changes {
		m := &s.plan.Metrics[slices.IndexFunc(s.plan.Metrics, func(m catalog.Metric) bool { return m.ID == change.Metric })]
		k := kind.Named(m.Kind)
		for i, rows := range change.Rows {
			if rows.Shape == aggregators.Shape(kind.Labels.Shape) {
				continue
			}
			if k.Daily && rows.Day <= lastDay {
				s.findReturns(m, rows, returns)
			}
			if k.Restored {
				change.Rows[i].All = s.withSince(m, change.Stream, rows.All)
			}
		}
	}
	snap.returns = slices.Collect(maps.Keys(returns))
}

func (s *session) findReturns(m *catalog.Metric, rows aggregators.Rows, into map[erasure.Return]bool) {
	var text []byte
	for row := range rows.All {
		text = eachID(row, text, func(id []byte, role erasure.Role) {
			for _, e := range s.erased.Of(id) {
				if e.Takes(m.Named(role), row.Site) {
					into[erasure.Return{Erasure: e.ID, Hash: s.erased.Hash(id), Metric: m.ID, Day: rows.Day}] = true
				}
			}
		})
	}
}

// eachID passes on the key and the members of a row of a day. It spells each in a buffer, which it returns.
func eachID(row *aggregators.Row, buffer []byte, each func(id []byte, role erasure.Role)) []byte {
	pass := func(id string, role erasure.Role) {
		buffer = append(buffer[:0], id...)
		each(buffer, role)
	}
	pass(row.Key, erasure.AsKey)
	for bit := uint64(0); row.Bits>>bit != 0; bit++ {
		if row.Bits>>bit&1 == 1 {
			buffer = strconv.AppendUint(buffer[:0], row.Word<<6|bit, 10)
			each(buffer, erasure.AsMember)
		}
	}
	for _, id := range row.UUIDs {
		pass(uuid.UUID(id).String(), erasure.AsMember)
	}
	for _, name := range row.Names {
		pass(name, erasure.AsMember)
	}
	return buffer
}

func (s *session) withSince(m *catalog.Metric, of sinks.Stream, rows iter.Seq[*aggregators.Row]) iter.Seq[*aggregators.Row] {
	key := m.Named(erasure.AsKey)
	return func(yield func(*aggregators.Row) bool) {
		for row := range rows {
			row.Since, _ = s.erased.Restart([]byte(row.Key), key, row.Site, of.Source, of.Partition)
			if !yield(row) {
				return
			}
		}
	}
}

// isErased reports whether a stored total is one that a sweep would delete, and so must not be restored.
// After the last sweep none is, as writers then stop marking theirs.
func (c *counter) isErased(row *aggregators.Row, of *holding, partition int32) bool {
	if c.erased == nil {
		return false
	}
	since, by := c.erased.Restart([]byte(row.Key), of.metric.Named(erasure.AsKey), row.Site, of.stream.Source, partition)
	return row.Since < since && by.Age() < erasure.SweptFor
}
