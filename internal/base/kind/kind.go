// Package kind describes each kind of metric, once. The settings, the windows and the schema all follow from it.
package kind

import "slices"

// Kind is a kind of metric. Its tables, encoders and SQL are in the folder sinks/kinds/NAME.
type Kind struct {
	Name string
	// Needs are the settings that a metric of this kind must have. Besides key, it may have only those and Takes.
	Needs, Takes []string
	// Daily says that its rows have a day. Only such kinds have rollups and retention.
	Daily bool
	// Restored says that its windows are right only once their stored rows are read back into them. So a day must fit in memory.
	Restored bool
	// Pooled says that its rows do not say which partition they came from, so one window can take the events of many.
	Pooled bool
	// Ranked says that a rollup keeps each day's highest scores.
	Ranked bool
	// Measured says that its amounts are any numbers, and not whole ones to be added up.
	Measured bool
	Series   []Series
	// Cells are the further series of a metric that has dimensions or periods.
	Cells []Series
}

// Series is a structure that a kind counts in, with the table that takes its rows.
type Series struct {
	Structure string // what counts in memory, as a file of the package aggregators names it
	Shape     int    // the aggregators.Shape that its rows carry; each table has its own
	Table     string
}

// All lists the kinds. The package aggregators names the shapes 0 to 5, and Labels has 7.
var All = []Kind{
	{Name: "zset", Takes: []string{"amount", "remove_types", "scale", "by", "every"}, Daily: true, Restored: true, Ranked: true,
		Series: []Series{{"totals", 0, "scores"}}, Cells: []Series{{"totals", 8, "score_cells"}}},
	{Name: "hll", Needs: []string{"member"}, Takes: []string{"precision", "audit_sample", "audit_keys", "audit_ids", "by", "every"},
		Daily: true, Pooled: true, Series: []Series{{"sketches", 1, "sketches"},
			{"audited members", 2, "bitmaps"}, {"audited named members", 5, "packs"}, {"audited tokens", 6, "tokens"}},
		Cells: []Series{{"sketches", 9, "sketch_cells"}}},
	{Name: "bitmap", Needs: []string{"member"}, Takes: []string{"by", "every"}, Daily: true, Pooled: true,
		Series: []Series{{"members", 2, "bitmaps"}, {"named members", 5, "packs"}},
		Cells:  []Series{{"members", 10, "bitmap_cells"}, {"named members", 11, "pack_cells"}}},
	{Name: "histogram", Needs: []string{"amount"}, Takes: []string{"scale", "by", "every"}, Daily: true, Restored: true, Measured: true,
		Series: []Series{{"intervals", 12, "histograms"}}, Cells: []Series{{"intervals", 13, "histogram_cells"}}},
	{Name: "set", Needs: []string{"member"}, Takes: []string{"remove_types"}, Series: []Series{{"events", 3, "memberships"}}},
	{Name: "list", Needs: []string{"member"}, Takes: []string{"author", "text"}, Series: []Series{{"events", 4, "items"}}},
}

// Labels has the values that the combinations of any kind's cells stand for.
var Labels = Series{Shape: 7, Table: "labels"}

// Named returns a kind, or the zero Kind if there is none of that name.
func Named(name string) Kind {
	if i := slices.IndexFunc(All, func(k Kind) bool { return k.Name == name }); i >= 0 {
		return All[i]
	}
	return Kind{}
}

// Names lists the kinds in alphabetical order.
func Names() (names []string) {
	for _, k := range All {
		names = append(names, k.Name)
	}
	slices.Sort(names)
	return names
}

// Known reports whether k is one of All.
func (k Kind) Known() bool { return k.Name != "" }

// Has reports whether a metric of this kind may have a setting.
func (k Kind) Has(setting string) bool {
	return slices.Contains(k.Needs, setting) || slices.Contains(k.Takes, setting)
}
