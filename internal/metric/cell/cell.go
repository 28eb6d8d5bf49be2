// Package cell says how a day is divided by a metric's settings by and every. The file sinks/sql/cells.sql has the same numbers.
package cell

import (
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"
)

// Cell is the part of a day that has one period, and one combination of the dimensions' values.
type Cell struct {
	Period      int32  // its start, in minutes since 1970
	Combination uint64 // never 0, which stands for a row of no cell
}

// Two periods are no time.
const (
	// AllPeriods marks a copy of a day's totals with the periods merged, which spares most questions the merging.
	AllPeriods = math.MinInt32
	// NoPeriod is that of a metric with no setting every.
	NoPeriod = math.MinInt32 + 1
)

// Labelled is a cell with the values that its combination stands for, in the order of the metric's dimensions.
type Labelled struct {
	Cell
	Values [][]byte
}

// What stands in for a value that is not stored.
const (
	Other      = "(other)"      // a limit was reached
	Erased     = "(erased)"     // it was an erased id
	Unreadable = "(unreadable)" // it was an array, an object, or too long
)

// MaxValueBytes is the longest value of a dimension.
const MaxValueBytes = 1024

// Combine numbers a combination of values, differently on each day. It also returns the space that it used.
func Combine(space []byte, day uint16, values [][]byte) (combination uint64, _ []byte) {
	space = binary.LittleEndian.AppendUint16(space[:0], day)
	for _, value := range values {
		space = binary.LittleEndian.AppendUint16(space, uint16(len(value)))
		space = append(space, value...)
	}
	return xxhash.Sum64(space) | reservedBelow, space
}

// Limit is a setting that bounds a day's cells. What is past it goes to a reserved combination, whose values are all Other.
type Limit uint64

// The limits on cells.
const (
	Combinations Limit = 1 + iota
	KeyCells
)

const reservedBelow = 1 << 18

func (l Limit) String() string {
	if l == Combinations {
		return "limits.combinations"
	}
	return "limits.window_cells"
}

// Reserved is the combination that takes what is past the limit on a day.
func (l Limit) Reserved(day uint16) uint64 { return uint64(day)<<2 | uint64(l) }

// IsReserved reports whether a combination is that of a Limit.
func IsReserved(combination uint64) bool { return combination < reservedBelow }

// Words are what a breakdown takes or gives besides a metric's dimensions, which therefore cannot have these names.
var Words = []string{"key", "day", "week", "month", "time", "since", "until", "value", "count", "mean"}
