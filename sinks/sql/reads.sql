{{define "read the registry"}}SELECT kind, name, epoch, id, body, schema_version FROM {{from "registry"}} ORDER BY epoch, id{{end}}

{{define "read checkpoints"}}
SELECT metric_id, source_id, partition, position, leader_epoch, topic_id, counted, ignored, rejected, written_at
FROM {{from "checkpoints"}}
ORDER BY position DESC, written_at DESC
LIMIT 1 BY metric_id, source_id, partition
{{end}}

{{define "list days"}}
SELECT metric_id, source_id, partition, toUInt16(day), count()
FROM {{from "scores"}}
WHERE (metric_id, source_id, partition) IN ({{range $i, $s := .}}{{if $i}}, {{end}}({{$s.Metric}}, {{$s.Source}}, {{$s.Partition}}){{end}})
GROUP BY metric_id, day, source_id, partition
{{end}}

{{/* Rows that have not merged yet come too. The window keeps the latest. */}}
{{define "restore scores"}}
SELECT toUInt16(day), site, key, score, as_of
FROM {{from "scores"}}
WHERE metric_id = {{.Metric}} AND source_id = {{.Source}} AND partition = {{.Partition}}
    AND day IN {{list .Days}}
{{end}}

{{define "these days"}}metric_id = {{.Metric}} AND day BETWEEN {{date .From}} AND {{date .To}} AND day >= {{sealed}}{{end}}

{{define "read merged scores"}}SELECT toUInt16(day), site, key, score FROM ({{template "scores" (include "these days" .)}}) ORDER BY site, day{{end}}

{{define "read merged sketches"}}SELECT toUInt16(day), site, key, bitmapToArray(merged) FROM ({{template "sketches" (include "these days" .)}}){{end}}

{{define "read merged bitmaps"}}
SELECT toUInt16(day), site, key, name, word, merged_bits FROM ({{template "words" (include "these days" .)}}) ORDER BY site, key, name, word
{{end}}

{{/* An import leaves a total's sketch that is not audited, or scores of a source that is no topic. */}}
{{define "find imported rows"}}
SELECT count() FROM (
    (SELECT 1 FROM {{from "sketches"}} WHERE metric_id = {{.Metric}} AND key = '' AND NOT audited LIMIT 1)
    UNION ALL
    (SELECT 1 FROM {{from "scores"}} WHERE metric_id = {{.Metric}} AND NOT has({{list .Sources}}::Array(UInt64), source_id) LIMIT 1)
)
{{end}}

{{define "read the logs' ends"}}
SELECT metric_id, source_id, argMax(positions, written_at) FROM {{from "log_ends"}} WHERE request_id = {{.}} GROUP BY metric_id, source_id
{{end}}

{{define "read the clock"}}SELECT now(){{end}}
