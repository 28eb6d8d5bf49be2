package histogram

import "github.com/headcount/headcount/internal/kinds/kind"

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
