// Package aggregators keeps Redis's statistics types in day windows and hands back what changed.
// It has no I/O, clock or locks: the caller owns each value. Only the names in its examples are promised to stay.
//
// What a window counts in is up to the metric's kind. This package opens a window for each day, restores and drops it,
// and divides it into cells.
//
// # Days that do not fit
//
// A running total must start from the stored one. A day that is short of memory sheds its keys, once their rows are stored, into a filter
// of under three bytes for each. A key that the filter lacks is new. Any other is read back by its name, while the day parks its events.
// The day also counts the keys that it has shed, since limits.window_keys and limits.window_cells must decide as if it held them all.
//
// # Cells
//
// A metric with dimensions or periods writes the same rows as any other, and besides them rows for its cells, in tables of their own.
// That costs a second write. In return the audit, the rollups and the other views neither know of cells nor read them.
// A period is stored as its start in UTC, so no SQL needs a time zone. Only the table labels has the values of dimensions.
// An erasure replaces one there, and so need not move running totals that a worker may still hold.
package aggregators

import (
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/kinds/zset"
	"github.com/headcount/headcount/internal/metric"
)

type (
	// Event is a record, or one of several in it, as one metric sees it.
	Event = metric.Event
	// Row is a ranking's running total.
	Row = kind.Total
	// Rows is the change to one window. Its method All yields a ranking's rows.
	Rows = kind.Rows
)

// Scores is the table of a ranking's rows.
var Scores = zset.Scores.Table
