package zset

import "github.com/headcount/headcount/internal/kinds/kind"

// A total's position grows with each event.
const figures kind.SQL = `
SELECT site, day, key, total AS score, toUInt128(latest + 1) AS weight
FROM ({{template "totals" .}})`

const sealCells kind.SQL = `
INSERT INTO {{name "rollup_cells"}} (metric_id, day, site, key, combination, score, mass)
SELECT {{.Metric}}, day, site, key, combination, sum(total), {{template "generation" .}} + sum(toUInt128(latest + 1))
FROM ({{template "cell totals" (where (include "in these days" .) "cell needs no time")}})
GROUP BY day, site, key, combination`
