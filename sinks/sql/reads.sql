{{/* The current entries, each before any that it outdates. Only a metric's earlier ones come too, as their rows are to be deleted. */}}
{{define "read the registry"}}
SELECT kind, name, epoch, id, readable_body, schema_version FROM {{from "registry"}}
ORDER BY epoch DESC, id DESC
LIMIT 1 BY kind, name, if(kind = 'metric', id, 0)
{{end}}

{{define "list days"}}
SELECT metric_id, source_id, partition, toUInt16(day), count()
FROM {{from .Table}}
WHERE (metric_id, source_id, partition) IN (
    {{range $i, $s := .Streams}}{{if $i}}, {{end}}({{$s.Metric}}, {{$s.Source}}, {{$s.Partition}}){{end}}
)
GROUP BY metric_id, day, source_id, partition
{{end}}

{{define "read the logs' ends"}}
SELECT metric_id, source_id, argMax(positions, written_at) FROM {{from "log_ends"}} WHERE request_id = {{.}} GROUP BY metric_id, source_id
{{end}}

{{define "read the clock"}}SELECT now(){{end}}

{{define "read places"}}
SELECT metric_id, source_id, starts, needs, ends FROM {{from "revision_places"}} WHERE metric_id IN {{list .}}::Array(UInt64)
{{end}}

{{define "read the gaps' ends"}}
SELECT metric_id, source_id, partition, max(position + records) FROM {{from "expirations"}} GROUP BY metric_id, source_id, partition
{{end}}

{{define "read milestones"}}SELECT source_id, partition, toUInt16(day), toInt64(position) FROM {{from "milestones"}}{{end}}

{{define "read schemas"}}
SELECT id, body, partition, before_position, metric_ids FROM {{from "record_schemas"}}
WHERE source_id = {{.Source}} AND cut = {{.Cut}} AND id IN {{list .IDs}}::Array(UInt32)
ORDER BY written_at, body
{{end}}
