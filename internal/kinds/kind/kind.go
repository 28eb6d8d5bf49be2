// Package kind is what a kind of metric is described with. A structure can only be joined to a table that takes its type of row,
// so the compiler checks the way from an event to a column.
package kind

import (
	"embed"
	"slices"
)

// Kind is a kind of metric.
type Kind struct {
	Name string
	// Needs are the settings that a metric of this kind must have. Besides key, it may have only those and Takes.
	Needs, Takes []string
	// Ranked says that a rollup keeps each day's highest scores.
	Ranked bool
	// Measured says that its amounts are any numbers, and not whole ones to be added up.
	Measured bool

	Series []Series
	// Cells are the further series of a metric that has dimensions or periods.
	Cells []Series

	// Files has its migrations, views and formulas.
	Files embed.FS
	// Seal has the statements that store what a day must keep besides its figures, as its state is about to go.
	// Their dot is a rollup's batch.
	Seal []SQL
	// BeforeErasing notes which members are about to go from one of its tables of whole days. Its dot has a Search and a Deletion.
	BeforeErasing SQL
}

// SQL is the text of a template. It may use any named formula.
type SQL string

// Known reports whether there is such a kind.
func (k *Kind) Known() bool { return k.Name != "" }

// Has reports whether a metric of this kind may have a setting.
func (k *Kind) Has(setting string) bool {
	return slices.Contains(k.Needs, setting) || slices.Contains(k.Takes, setting)
}

// Daily reports whether its rows have a day. Only such kinds have rollups and retention.
func (k *Kind) Daily() bool { return k.Known() && k.Series[0].Table.Daily() }

// KeepsTotals reports whether its windows are right only once their stored rows are read back into them.
func (k *Kind) KeepsTotals() bool { return k.Known() && k.Series[0].Table.HasTotals() }

// Pooled reports whether its rows do not say which partition they came from, so that one window can take the events of many.
func (k *Kind) Pooled() bool {
	return !slices.ContainsFunc(k.Series, func(s Series) bool { return slices.Contains(s.Table.Columns(), partitionColumn) })
}

// Tables lists those of its whole days, or its only one if it has no days.
func (k *Kind) Tables() (tables []*Table) {
	for _, s := range k.Series {
		tables = append(tables, s.Table)
	}
	return tables
}
