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

{{/* The dot of these is a number of days. */}}
{{define "letter is old"}}toDate(written_at) < (SELECT toDate(greatest(0, toInt32(toDate(now(), 'UTC')) - {{.}}))){{end}}

{{define "find old letters"}}SELECT 1 FROM {{from "rejections"}} WHERE {{template "letter is old" .}} LIMIT 1{{end}}

{{define "delete old letters"}}
ALTER TABLE {{local "rejections"}} DELETE WHERE {{template "letter is old" .}}
SETTINGS mutations_sync = 1, mutations_execute_subqueries_on_initiator = 1;
{{end}}
