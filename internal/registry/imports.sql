{{/* An import leaves scores of a source that is no topic. */}}
{{define "find imports in scores"}}
SELECT DISTINCT toUInt16(day) FROM {{from "scores"}} WHERE metric_id = {{.Metric}} AND NOT has({{list .Sources}}::Array(UInt64), source_id)
{{end}}

{{/* An import leaves a total's sketch that is not audited. */}}
{{define "find imports in sketches"}}
SELECT DISTINCT toUInt16(day) FROM {{from "sketches"}} WHERE metric_id = {{.Metric}} AND key = '' AND NOT audited
{{end}}
