// Package zset is the kind that ranks keys by the sum of their events' amounts, as ZINCRBY does.
//
// A replay would double a sum, as adding twice is not adding once. So each partition keeps a running total for the day, with the position
// of its last event. That row depends on the log alone, so all writers agree on it. Readers take the highest position of each partition,
// and add those up. A total must start from the stored one, so a key is restored before it counts.
// Every key is kept and ranked in ClickHouse, because the partitions' top lists would not merge exactly.
package zset

import (
	"embed"

	"github.com/headcount/headcount/internal/kinds/kind"
)

//go:embed *.sql
var files embed.FS

// Kind describes it.
var Kind = &kind.Kind{
	Name: "zset", Takes: []string{"amount", "remove_types", "scale", "by", "every"}, Ranked: true,
	Series: []kind.Series{kind.Running(NewWindow, Scores)},
	Cells:  []kind.Series{kind.Running(NewWindow, scoreCells)},
	Files:  files, Seal: []kind.SQL{sealCells},
}

// Score is the column of a rollup that has the sum of a key's totals.
var Score = kind.Figure{Name: "score", Type: "Int64", Merge: "sum(score)"}

// Scores has the totals of whole days.
var Scores = kind.NewTotalsTable[kind.Total](kind.Table{
	Name: "scores", Figures: kind.Figures{Query: figures, Columns: []kind.Figure{Score}},
})

var scoreCells = kind.NewTotalsTable[kind.Total](kind.Table{Name: "score_cells", Keyed: kind.ByCell})

// A total's position grows with each event.
const figures kind.SQL = `
SELECT site, day, key, total AS score, toUInt128(latest + 1) AS weight
FROM ({{template "totals" .}})`

const sealCells kind.SQL = `
INSERT INTO {{name "rollup_cells"}} (metric_id, day, site, key, combination, score, mass)
SELECT {{.Metric}}, day, site, key, combination, sum(total), {{template "generation" .}} + sum(toUInt128(latest + 1))
FROM ({{template "cell totals" (where (include "in these days" .) "cell needs no time")}})
GROUP BY day, site, key, combination`
