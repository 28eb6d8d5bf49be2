{{/* The latest running total of each partition. */}}
{{define "totals"}}
SELECT site, day, key, argMax(score, as_of) AS total, max(as_of) AS latest
FROM {{from "scores"}} WHERE {{.}}
GROUP BY day, source_id, partition, site, key
{{end}}

{{define "scores"}}
SELECT site, day, key, sum(total) AS score FROM ({{template "totals" .}}) GROUP BY site, day, key
{{end}}

{{define "read merged scores"}}
SELECT toUInt16(day) AS day_number, site, key, score FROM ({{template "scores" (include "between these days" .)}}) ORDER BY site, day
{{end}}
