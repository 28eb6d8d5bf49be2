{{/* See sql/cells.sql. */}}

{{define "cell totals"}}
SELECT site, day, key, period, combination, argMax(score, as_of) AS total, max(as_of) AS latest
FROM {{from "score_cells"}} WHERE {{.}}
GROUP BY day, source_id, partition, site, key, period, combination
{{end}}

{{define "restore score_cells"}}
SELECT toUInt16(day) AS day_number, partition, site, key, period, combination, score, since, as_of AS position
FROM {{from "score_cells"}} WHERE {{template "row is restored" .}}
{{end}}

{{define "roll up cells of zset"}}
INSERT INTO {{name "rollup_cells"}} (metric_id, day, site, key, combination, score, mass)
SELECT {{.Metric}}, day, site, key, combination, sum(total), {{template "generation" .}} + sum(toUInt128(latest + 1))
FROM ({{template "cell totals" (where (include "in these days" .) "cell needs no time")}})
GROUP BY day, site, key, combination
{{end}}

{{define "scores to break down"}}
SELECT {{template "no cell"}}, total FROM ({{template "totals" (include "kept days" .)}})
UNION ALL
SELECT day, key, period, combination, total FROM ({{template "cell totals" (include "kept cells" .)}})
UNION ALL
SELECT {{template "no cell"}}, score FROM ({{template "rollups" (include "sealed days" .)}})
UNION ALL
SELECT day, key, period, combination, total FROM ({{template "sealed totals" (include "sealed cells" .)}})
{{end}}
