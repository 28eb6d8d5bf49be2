{{/* The latest running total of each partition. */}}
{{define "totals"}}
SELECT site, day, key, argMax(score, as_of) AS total, max(as_of) AS latest
FROM {{from "scores"}} WHERE {{.}}
GROUP BY day, source_id, partition, site, key
{{end}}

{{define "scores"}}
SELECT site, day, key, sum(total) AS score FROM ({{template "totals" .}}) GROUP BY site, day, key
{{end}}

{{define "figure in scores"}}score{{end}}
