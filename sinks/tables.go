package sinks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"go.yaml.in/yaml/v3"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/base/kind"
)

// stateTable is a table that holds the rows of one shape.
type stateTable struct {
	name                     string
	shape                    aggregators.Shape
	undated, daily, restored bool // labels are neither of the first two, as they outlive retention
	cells                    bool
	encoders                 map[string]string // their names, by column
}

// stateTables follows from the kinds and their folders.
var stateTables = loadStateTables()

func loadStateTables() (tables []stateTable) {
	byTable := map[string]map[string]string{}
	for _, file := range glob("sql/encoder.yaml", "kinds/*/encoder.yaml") {
		if err := yaml.Unmarshal([]byte(readFile(file)), byTable); err != nil {
			panic(fmt.Errorf("%s: %w", file, err)) // the file is compiled in
		}
	}
	for _, k := range kind.All {
		for i, s := range slices.Concat(k.Series, k.Cells) {
			if !slices.ContainsFunc(tables, func(t stateTable) bool { return t.name == s.Table }) {
				tables = append(tables, stateTable{name: s.Table, shape: aggregators.Shape(s.Shape), encoders: byTable[s.Table],
					undated: !k.Daily, daily: k.Daily, restored: k.Restored, cells: i >= len(k.Series)})
			}
		}
	}
	labels := kind.Labels
	return append(tables, stateTable{name: labels.Table, shape: aggregators.Shape(labels.Shape), encoders: byTable[labels.Table]})
}

func tableOf(shape aggregators.Shape) (stateTable, error) {
	i := slices.IndexFunc(stateTables, func(t stateTable) bool { return t.shape == shape })
	if i < 0 {
		return stateTable{}, fmt.Errorf("no table holds rows of shape %d", shape)
	}
	return stateTables[i], nil
}

func tableNames(wanted func(stateTable) bool) (names []string) {
	for _, t := range stateTables {
		if wanted(t) {
			names = append(names, t.name)
		}
	}
	return names
}

func undatedTables() []string  { return tableNames(func(t stateTable) bool { return t.undated }) }
func dailyTables() []string    { return tableNames(func(t stateTable) bool { return t.daily }) }
func restoredTables() []string { return tableNames(func(t stateTable) bool { return t.restored }) }
func cellTables() []string     { return tableNames(func(t stateTable) bool { return t.cells }) }

// wholeDayTables are the daily tables that have no cells. Every event is in one of them.
func wholeDayTables() []string {
	return tableNames(func(t stateTable) bool { return t.daily && !t.cells })
}

// figureTables are a kind's tables of whole days. Store.Define takes any text, and the rows of an unknown kind may be in any.
func figureTables(k kind.Kind) (names []string) {
	if !k.Daily {
		return wholeDayTables()
	}
	for _, s := range k.Series {
		names = append(names, s.Table)
	}
	return names
}

// own names a template that a table or a kind has for some job, such as "figures of scores".
func own(job, owner string) string { return job + " " + owner }

// block gathers rows for one table.
type block struct {
	table   string
	names   []string
	columns []column
}

func (t stateTable) newBlock() *block {
	b := &block{table: t.name, names: slices.Sorted(maps.Keys(t.encoders))}
	for _, name := range b.names {
		b.columns = append(b.columns, encoders[t.encoders[name]]())
	}
	return b
}

// add returns about how many bytes the row takes.
func (b *block) add(stream Stream, row *aggregators.Row) int {
	size := rowOverhead
	for _, c := range b.columns {
		size += c.add(stream, row)
	}
	return size
}

// moveTo hands the rows over, and starts again with none.
func (b *block) moveTo(batch driver.Batch) error {
	for i, c := range b.columns {
		if err := c.moveTo(batch.Column(i)); err != nil {
			return err
		}
	}
	return nil
}
