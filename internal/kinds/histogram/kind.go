// Package histogram is the kind that gives the mean and the quantiles of amounts.
// It keeps a count and a sum for each narrow interval of amounts, as running totals like a zset's.
package histogram

import (
	"embed"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/kinds/zset"
)

//go:embed *.sql
var files embed.FS

// Kind describes it.
var Kind = &kind.Kind{
	Name: "histogram", Needs: []string{"amount"}, Takes: []string{"scale", "by", "every"}, Measured: true,
	Series: []kind.Series{kind.Running(newWindow, histograms)},
	Cells:  []kind.Series{kind.Running(newWindow, histogramCells)},
	Files:  files, Seal: []kind.SQL{sealCells},
}

var columns = []kind.Restorable[*Row]{
	kind.Field("piece", func(r *Row) *int32 { return &r.Interval }),
	kind.Field("sum", func(r *Row) *float64 { return &r.Sum }),
}

var histograms = kind.NewTotalsTable(kind.Table{
	Name: "histograms", Figures: kind.Figures{Query: figures, Columns: []kind.Figure{zset.Score}},
}, columns...)

var histogramCells = kind.NewTotalsTable(kind.Table{Name: "histogram_cells", Keyed: kind.ByCell}, columns...)

// So in a rollup, a histogram's score is its number of amounts.
const figures kind.SQL = `
SELECT site, day, key, total AS score, toUInt128(latest + 1) AS weight
FROM ({{template "day intervals" .}})`

const sealCells kind.SQL = `
INSERT INTO {{name "rollup_cells"}} (metric_id, day, site, key, combination, piece, score, sum, mass)
SELECT {{.Metric}}, day, site, key, combination, piece, sum(total), sum(total_sum), {{template "generation" .}} + sum(toUInt128(latest + 1))
FROM (
    SELECT site, day, key, toUInt64(0) AS combination, piece, total, total_sum, latest
    FROM ({{template "day intervals" (include "in these days" .)}})
    UNION ALL
    SELECT site, day, key, combination, piece, total, total_sum, latest
    FROM ({{template "cell intervals" (where (include "in these days" .) "cell needs no time")}})
)
GROUP BY day, site, key, combination, piece`
