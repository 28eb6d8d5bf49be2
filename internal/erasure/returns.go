package erasure

import (
	"iter"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/sinks"
)

// An erased user may come back. A worker that knows of the erasure stores the id only from later records, so it marks such rows,
// and sweeps leave them. Rows that lack the mark are from before the erasure, or from a writer that had not heard of it.

// MarkReturns gives the running totals among a revision's rows the position that they count from, and notes the returns in them.
func (s *Set) MarkReturns(m *metric.Definition, change sinks.Change, returns map[Return]bool) {
	var lastDay uint16 // that a sweep may search
	for _, e := range s.all {
		lastDay = max(lastDay, e.LastDay())
	}
	for i, rows := range change.Rows {
		if rows.Table.Daily() && rows.Day <= lastDay {
			s.findReturns(m, change.Metric, rows, returns)
		}
		if rows.Table.HasTotals() {
			change.Rows[i].Each = s.withSince(m, change.Stream, rows.Each)
		}
	}
}

func (s *Set) findReturns(m *metric.Definition, revision uint64, rows kind.Rows, into map[Return]bool) {
	var site string
	note := func(id []byte, role metric.Role) {
		for _, e := range s.Of(id) {
			if e.Takes(m.Named(role), site) {
				into[Return{Erasure: e.ID, Hash: s.Hash(id), Metric: revision, Day: rows.Day}] = true
			}
		}
	}
	noteMember := func(id []byte) { note(id, metric.AsMember) }
	buffer := make([]byte, 0, metric.MaxKeyBytes)
	for row := range rows.Each {
		site = row.About().Site
		note(append(buffer, row.About().Key...), metric.AsKey)
		if members, has := row.(kind.Members); has {
			members.EachMember(buffer, noteMember)
		}
	}
}

func (s *Set) withSince(m *metric.Definition, of sinks.Stream, rows iter.Seq[kind.Row]) iter.Seq[kind.Row] {
	return func(yield func(kind.Row) bool) {
		for row := range rows {
			total := row.(kind.TotalRow).Running()
			total.Since, _ = s.restart(m, of, total)
			if !yield(row) {
				return
			}
		}
	}
}

// TakesTotal reports whether a stored total is one that a sweep would delete, and so must not be restored.
// After the last sweep none is, as writers then stop marking theirs.
func (s *Set) TakesTotal(m *metric.Definition, of sinks.Stream, total *kind.Total) bool {
	since, by := s.restart(m, of, total)
	return total.Since < since && by.Age() < SweptFor
}

// restart returns the position from which a key's running totals count, and the erasure that says so. They count from 0 if there is none.
func (s *Set) restart(m *metric.Definition, of sinks.Stream, total *kind.Total) (since int64, by *Erasure) {
	for _, e := range s.Of([]byte(total.Key)) {
		if end := e.End(of.Source, of.Partition); e.Scope != nil && end > since && e.Takes(m.Named(metric.AsKey), total.Site) {
			since, by = end, e
		}
	}
	return since, by
}
