// Package kinds lists the kinds of metric. Each has a folder with all that is its own: what counts in memory, the rows that this
// gives, their tables and columns, and the SQL. The settings' checks, rollups, retention, updates, erasures and backups follow from that.
//
// To add a kind, make a folder with a [kind.Kind], and add a line to All. The kind histogram is a short and whole example.
// Its rows must merge to the same result however often, and in whatever order, they are written. A kind with days also has
// a row for each site's total, under the empty key, by which lost rows are noticed.
// The folder's SQL files are templates:
//
//   - NNN_NAME.sql is the migration that makes its tables, with the next free number. It also adds its own columns to rollups.
//   - tables.sql has today's shape of each of its tables with days, as daily.sql of the package sinks asks for it.
//   - views.sql has its views. The file conditions.sql of the package sinks explains how they choose a metric's rows.
//   - Any other has named formulas for those views, and for the SQL in its Go files.
package kinds

import (
	"slices"

	"github.com/headcount/headcount/internal/kinds/bitmap"
	"github.com/headcount/headcount/internal/kinds/histogram"
	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/kinds/list"
	"github.com/headcount/headcount/internal/kinds/set"
	"github.com/headcount/headcount/internal/kinds/zset"
)

// All has the kinds. Add one at the end, as the order is that of the columns which they add to the rollups.
var All = []*kind.Kind{
	zset.Kind,
	hll.Kind,
	bitmap.Kind,
	histogram.Kind,
	set.Kind,
	list.Kind,
}

var unknown = new(kind.Kind)

// Named returns a kind, or one with no name and no series if there is none of that name.
func Named(name string) *kind.Kind {
	for _, k := range All {
		if k.Name == name {
			return k
		}
	}
	return unknown
}

// Names lists the kinds in alphabetical order.
func Names() (names []string) {
	for _, k := range All {
		names = append(names, k.Name)
	}
	slices.Sort(names)
	return names
}

// Tables lists those of all the kinds that are wanted.
func Tables(wanted func(*kind.Table) bool) (tables []*kind.Table) {
	for _, k := range All {
		for _, s := range slices.Concat(k.Series, k.Cells) {
			if wanted(s.Table) && !slices.Contains(tables, s.Table) {
				tables = append(tables, s.Table)
			}
		}
	}
	return tables
}
