package hll

import "github.com/headcount/headcount/internal/kinds/kind"

// A sketch only gains codes, and can only stop being audited.
const sketchFigures kind.SQL = `
WITH {{template "estimate"}}
SELECT site, day, key, estimate AS uniques, if(is_audited, p, 0) AS audited_precision, toBool(NOT is_filled) AS by_likelihood,
    toUInt128(bitmapCardinality(merged) + toUInt8(NOT is_audited)) AS weight
FROM ({{template "ranks" (include "sketches" .)}})`

// So in a rollup, an hll metric's members are its exact count, erased members included.
const tokenFigures kind.SQL = `{{template "figures of members" (include "tokens" .)}}`

// A key that has lost one side is lighter than its last rollup, though its other side may have grown since.
// That rollup would stay, too low and with no alarm. So before the state goes, the larger of each side is stored.
const sealSides kind.SQL = `
INSERT INTO {{name "rollups"}} (metric_id, day, site, key, uniques, members, audited_precision, by_likelihood, mass)
SELECT {{.Metric}}, day, site, key, max(approx), max(exact), max(bits), max(likely), {{template "generation" .}} + max(total_weight) + 1
FROM (
    SELECT day, site, key, sum(uniques) AS approx, sum(members) AS exact, max(audited_precision) AS bits,
        max(by_likelihood) AS likely, sum(weight) AS total_weight
    FROM ({{template "figures" .}}) GROUP BY day, site, key
    UNION ALL
    SELECT day, site, key, uniques, members, audited_precision, by_likelihood, {{template "weight" "mass"}}
    FROM {{from "rollups"}} WHERE metric_id = {{.Metric}} AND day IN {{list .Days}} AND mass >= {{template "generation" .}}
)
GROUP BY day, site, key
HAVING (max(approx), max(exact)) != argMax((approx, exact), total_weight)`

const sealCells kind.SQL = `
{{$totals := where (include "in these days" .) "key is the total"}}
INSERT INTO {{name "rollup_cells"}} (metric_id, day, site, key, combination, piece, codes, mass)
SELECT {{.Metric}}, day, site, '', combination, max(precision), groupBitmapOrState(codes) AS merged,
    {{template "generation" .}} + bitmapCardinality(merged)
FROM (
    SELECT day, site, toUInt64(0) AS combination, precision, codes FROM {{from "sketches"}} WHERE {{$totals}}
    UNION ALL
    SELECT day, site, combination, precision, codes FROM {{from "sketch_cells"}} WHERE {{where $totals "cell needs no time"}}
        AND cityHash64(key) = cityHash64('')
)
GROUP BY day, site, combination`

// A sketch still counts an erased member, so the audit keeps a token in its place. A worker that meets the member's events
// writes the same token: the function AppendToken, less the six bits that would choose a bit of a word.
const storeTokens kind.SQL = `
INSERT INTO {{name "tokens"}} (metric_id, day, site, key, token)
SELECT DISTINCT metric_id, day, site, key,
    bitShiftRight(bitOr({{template "keyed hash" "concat(toString(toUInt16(day)), ' ', id)"}}, 9223372036854775808), 6)
FROM ({{expand .Search.Table.IDs.Members .Search}})
WHERE {{template "members are covered" .Deletion}} AND id IN sent_ids`
