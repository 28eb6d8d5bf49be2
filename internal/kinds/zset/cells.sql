{{/* See sinks/sql/cells.sql. */}}

{{define "cell totals"}}
SELECT site, day, key, period, combination, argMax(score, as_of) AS total, max(as_of) AS latest
FROM {{from "score_cells"}} WHERE {{.}}
GROUP BY day, source_id, partition, site, key, period, combination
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
