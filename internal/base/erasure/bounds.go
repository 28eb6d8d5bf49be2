package erasure

import (
	"math"
	"time"

	"github.com/headcount/headcount/internal/base/revision"
)

// clockSlack is how far an event's time may be ahead of ClickHouse's clock.
const clockSlack = time.Hour

// Bounds tell the stored rows that may come from before an erasure. No row says which record it came from:
// one with a day has only that, and one without has a partition, a position and a time, but no source.
type Bounds struct {
	LastDay uint16
	Ends    []int64 // by partition, the furthest in any source; nil is no end
	Micros  int64
}

// Unbounded covers every row.
var Unbounded = Bounds{LastDay: math.MaxUint16, Micros: math.MaxInt64}

// Bounds takes the last day that has an event from before the erasure.
func (e *Erasure) Bounds(lastDay uint16) Bounds {
	b := Bounds{LastDay: lastDay, Ends: []int64{0}, Micros: e.At.Add(clockSlack).UnixMicro()}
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
	Day              uint16
	Partition        int32
	Position, Micros int64
}

// Cover reports whether a row is within the bounds. The file sinks/sql/erase.sql decides the same.
func (b Bounds) Cover(row Row) bool {
	return row.Day <= b.LastDay && row.Micros < b.Micros && (b.Ends == nil || row.Position < revision.At(b.Ends, row.Partition))
}
