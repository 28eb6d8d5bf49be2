{{define "read schemas"}}
SELECT id, body, partition, before_position, metric_ids FROM {{from "record_schemas"}}
WHERE source_id = {{.Source}} AND cut = {{.Cut}} AND id IN {{list .IDs}}::Array(UInt32)
ORDER BY written_at, body
{{end}}
