{{define "read the marks of copies"}}
SELECT metric_id, letter, part, min(position) FROM {{from "copy_marks"}}
WHERE source_id = {{.Source}} AND partition = {{.Partition}} AND letter IN ({{range .Letters}}{{text .}}, {{end}}'')
GROUP BY metric_id, letter, part
{{end}}

{{/* Metric is the hash of a metric's name. */}}
{{define "list the last letters that were resent"}}
SELECT source_id, partition, max(position) FROM {{from "rejections"}}
WHERE topic = '' AND has(metric_ids, {{.Metric}}) {{if .OnlyBare}}AND reason = ''{{end}}
GROUP BY source_id, partition
{{end}}
