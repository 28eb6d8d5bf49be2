package sinks_test

import (
	"slices"

	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric/cell"
	"github.com/headcount/headcount/sinks"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

// totalsByKeyAndInOrder reads each table of running totals as a day that does not fit does.
func totalsByKeyAndInOrder(s *inprocess.Site) {
	stream, keys := sinks.Stream{Metric: 77, Source: 1, Partition: 2}, []string{"", "\x00\xff", "'", "a", "b", "c"}
	for _, table := range kinds.Tables((*kind.Table).HasTotals) {
		for position := range int64(2) {
			var rows []kind.Row
			for _, key := range keys {
				row, _ := table.NewTotal()
				about := kind.Subject{Day: feb1, Site: "s", Key: key, Cell: cell.Cell{Combination: 9}}
				*row.Running() = kind.Total{Subject: about, Position: position}
				rows = append(rows, row)
			}
			s.Write(stream, table, rows...)
		}
		read := func(wanted sinks.Totals) (got []string) {
			wanted.Table, wanted.Revision, wanted.Source, wanted.Days = table, stream.Metric, stream.Source, map[int32][]uint16{2: {feb1}}
			s.Must(s.DB.ReadTotals(s.T.Context(), wanted, func(_ int32, row kind.TotalRow) { got = append(got, row.About().Key) }))
			return got
		}
		if got := slices.Compact(read(sinks.Totals{InOrder: true})); len(got) != len(keys) {
			s.T.Errorf("%s, in order: %q", table, got)
		}
		got := read(sinks.Totals{Keys: []sinks.TotalKey{
			{Partition: 2, Day: feb1, Site: "s"}, {Partition: 2, Day: feb1, Site: "s", Key: keys[1]},
			{Partition: 3, Day: feb1, Site: "s", Key: "a"}, {Partition: 2, Day: feb1 + 1, Site: "s", Key: "b"},
			{Partition: 2, Day: feb1, Key: "c"},
		}})
		if slices.Sort(got); !slices.Equal(slices.Compact(got), keys[:2]) {
			s.T.Errorf("%s, by key: %q", table, got)
		}
	}
}
