{{/* Each node keeps its own schema version, as each is migrated by itself. */}}
{{define "schema_versions"}}
CREATE TABLE IF NOT EXISTS {{name "schema_versions"}} (version UInt32, layout String, applied_at DateTime('UTC') DEFAULT now())
ENGINE = ReplacingMergeTree ORDER BY version
{{end}}

{{define "read version"}}SELECT max(version), argMax(layout, version) FROM {{name "schema_versions"}}{{end}}

{{define "record version"}}INSERT INTO {{name "schema_versions"}} (version, layout) SELECT {{index . 0}}, {{index . 1}}{{end}}

{{define "count nodes"}}SELECT uniqExact(host_name, port) FROM system.clusters WHERE cluster = {{.}}{{end}}

{{define "read the registry"}}SELECT kind, name, epoch, id, value FROM {{from "registry"}} ORDER BY epoch, id{{end}}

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
