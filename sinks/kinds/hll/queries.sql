{{/* A sketch only gains codes, and can only stop being audited. */}}
{{define "figures of sketches"}}
WITH {{template "estimate"}}
SELECT site, day, key, toInt64(0) AS score, estimate AS uniques, toUInt64(0) AS members, if(is_audited, p, 0) AS audited_precision,
    toUInt128(bitmapCardinality(merged) + toUInt8(NOT is_audited)) AS weight
FROM ({{template "sketches" .}})
{{end}}

{{define "read merged sketches"}}
SELECT toUInt16(day) AS day_number, site, key, bitmapToArray(merged) AS codes
FROM ({{template "sketches" (include "between these days" .)}})
{{end}}

{{/* An import leaves a total's sketch that is not audited. */}}
{{define "find imports in sketches"}}
SELECT DISTINCT toUInt16(day) FROM {{from "sketches"}} WHERE metric_id = {{.Metric}} AND key = '' AND NOT audited
{{end}}

{{/*
A key that has lost one side is lighter than its last rollup, though its other side may have grown since.
That rollup would stay, too low and with no alarm. So before the state goes, the larger of each side is stored.
*/}}
{{define "before sealing hll"}}
INSERT INTO {{name "rollups"}} (metric_id, day, site, key, uniques, members, audited_precision, mass)
SELECT {{.Metric}}, day, site, key, max(approx), max(exact), max(bits), {{template "generation" .}} + max(total_weight) + 1
FROM (
    SELECT day, site, key, sum(uniques) AS approx, sum(members) AS exact, max(audited_precision) AS bits, sum(weight) AS total_weight
    FROM ({{template "figures" .}}) GROUP BY day, site, key
    UNION ALL
    SELECT day, site, key, uniques, members, audited_precision, {{template "weight" "mass"}}
    FROM {{from "rollups"}} WHERE metric_id = {{.Metric}} AND day IN {{list .Days}} AND mass >= {{template "generation" .}}
)
GROUP BY day, site, key
HAVING (max(approx), max(exact)) != argMax((approx, exact), total_weight)
{{end}}
