{{define "read the registry"}}SELECT kind, name, epoch, id, body, schema_version FROM {{from "registry"}} ORDER BY epoch, id{{end}}

{{define "read checkpoints"}}
SELECT metric_id, source_id, partition, position, leader_epoch, topic_id, counted, ignored, rejected, written_at
FROM {{from "checkpoints"}}
ORDER BY position DESC, written_at DESC
LIMIT 1 BY metric_id, source_id, partition
{{end}}

{{define "list days"}}
{{range $i, $table := restoredTables}}{{if $i}} UNION ALL {{end}}
SELECT metric_id, source_id, partition, toUInt16(day), count()
FROM {{from $table}}
WHERE (metric_id, source_id, partition) IN (
    {{range $j, $s := $}}{{if $j}}, {{end}}({{$s.Metric}}, {{$s.Source}}, {{$s.Partition}}){{end}}
)
GROUP BY metric_id, day, source_id, partition
{{end}}
{{end}}

{{define "read the logs' ends"}}
SELECT metric_id, source_id, argMax(positions, written_at) FROM {{from "log_ends"}} WHERE request_id = {{.}} GROUP BY metric_id, source_id
{{end}}

{{define "read the clock"}}SELECT now(){{end}}
