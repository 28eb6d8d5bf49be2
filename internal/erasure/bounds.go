package erasure

import (
	"math"
	"time"

	"github.com/headcount/headcount/internal/registry"
)

// clockSlack is how far an event's time may be ahead of ClickHouse's clock.
const clockSlack = time.Hour

// Bounds tell the stored rows that may come from before an erasure. No row says which record it came from.
// A running total has the position that it counts from. A row with no day has a partition, a position and a time, but no source.
// Any other has only its day, so a writer notes a Return before it stores an erased id again.
type Bounds struct {
	LastDay uint16
	Ends    []int64 // by partition, the furthest in any source; nil is no end
	Micros  int64
	// TotalsEnds has the ends of the sources whose totals say where they count from.
	TotalsEnds map[uint64][]int64
	// HeedsReturns is false only while the erasure itself is carried out.
	HeedsReturns bool
}

// Return says that a metric has counted an erased id on a day, from a record that came after the erasure.
type Return struct {
	Erasure, Hash, Metric uint64
	Day                   uint16
}

// Unbounded covers every row but the totals that count from the erasure on.
func (e *Erasure) Unbounded() Bounds {
	b := Bounds{LastDay: math.MaxUint16, Micros: math.MaxInt64}
	if e.Scope != nil {
		b.TotalsEnds = e.Ends
	}
	return b
}

// Bounds takes the last day that has an event from before the erasure.
func (e *Erasure) Bounds(lastDay uint16) Bounds {
	b := e.Unbounded()
	b.LastDay = min(lastDay, e.LastDay()) // writers note no returns after that
	b.HeedsReturns = true
	b.Ends, b.Micros = []int64{0}, e.At.Add(clockSlack).UnixMicro()
	for _, ends := range e.Ends {
		for partition, end := range ends {
			if partition == len(b.Ends) {
				b.Ends = append(b.Ends, 0)
			}
			b.Ends[partition] = max(b.Ends[partition], end)
		}
	}
	return b
}

// Row is what a stored row tells of its events. What it does not tell is 0, or -1 for the position.
type Row struct {
	Return           // that would speak for it
	Total            bool
	Source           uint64 // of a total
	Partition        int32
	Position, Micros int64
}

// Cover reports whether a row is within the bounds. The file erase.sql decides the same.
func (b Bounds) Cover(row Row, returns map[Return]bool) bool {
	_, marked := b.TotalsEnds[row.Source]
	switch {
	case row.Total && marked:
		return row.Position < endIn(b.TotalsEnds, row.Source, row.Partition)
	case row.Day > b.LastDay, b.HeedsReturns && returns[row.Return]:
		return false
	case row.Total, row.Position < 0:
		return true
	}
	return row.Micros < b.Micros && (b.Ends == nil || row.Position < registry.At(b.Ends, row.Partition))
}
