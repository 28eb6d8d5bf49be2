{{/* A total's position grows with each event. */}}
{{define "figures of scores"}}
SELECT site, day, key, total AS score, toUInt64(0) AS uniques, toUInt64(0) AS members, toUInt8(0) AS audited_precision,
    toUInt128(latest + 1) AS weight
FROM ({{template "totals" .}})
{{end}}

{{/* Rows that have not merged yet come too. The window keeps the latest. */}}
{{define "restore scores"}}
SELECT toUInt16(day) AS day_number, partition, site, key, score, since, as_of AS position
FROM {{from "scores"}} WHERE {{template "row is restored" .}}
{{end}}

{{define "read merged scores"}}
SELECT toUInt16(day) AS day_number, site, key, score FROM ({{template "scores" (include "between these days" .)}}) ORDER BY site, day
{{end}}

{{/* An import leaves scores of a source that is no topic. */}}
{{define "find imports in scores"}}
SELECT DISTINCT toUInt16(day) FROM {{from "scores"}} WHERE metric_id = {{.Metric}} AND NOT has({{list .Sources}}::Array(UInt64), source_id)
{{end}}
