{{/* The dot has the ids of the metrics whose rows go. */}}
{{define "purge"}}
{{range allTables}}
ALTER TABLE {{local .}} DELETE WHERE has({{list $}}::Array(UInt64), metric_id);
{{end}}
{{range words "rollups rankings rolled checkpoints expirations log_ends"}}
ALTER TABLE {{local .}} DELETE WHERE has({{list $}}::Array(UInt64), metric_id);
{{end}}
ALTER TABLE {{local "rejections"}} DELETE WHERE hasAll({{list .}}::Array(UInt64), metric_ids);
{{end}}
