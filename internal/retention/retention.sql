{{/*
The dot is a seal. Each statement reads the day itself, as the database may have been made again since the rollup looked.
It goes no further than the day that the rollup saw, as a later seal has not had its delay.
*/}}
{{define "stored seal" -}}
(SELECT toDate(toUInt16(least(max(epoch), {{.Day}}))) FROM {{name "registry"}} WHERE kind = 'retention' AND name = {{text .Name}})
{{- end}}

{{/* The dot of the next four is the sealed rows. */}}
{{define "row is sealed"}}
day < {{template "stored seal" $.All}}
{{range .Own}} OR has({{list .Revisions}}::Array(UInt64), metric_id) AND day < {{template "stored seal" .}}{{end}}
{{end}}

{{/* The partition of scattered rows passes for a month that is never sealed whole. */}}
{{define "list months with sealed rows"}}
SELECT DISTINCT month,
    toBool(month != {{template "partition of scattered rows"}} AND month < toYYYYMM(assumeNotNull({{template "stored seal" $.All}}))) AS whole
FROM ({{range $i, $table := dailyTables}}{{if $i}} UNION ALL {{end}}
    SELECT DISTINCT toUInt32(_partition_id) AS month FROM {{from $table}} WHERE {{template "row is sealed" $}}
{{end}})
{{end}}

{{/* A month that is sealed for every metric is dropped, which rewrites nothing. No partition has the month 0. */}}
{{define "drop a sealed month"}}
{{range dailyTables}}
ALTER TABLE {{local .}} DROP PARTITION tuple(assumeNotNull(if({{$.Month}} < toYYYYMM({{template "stored seal" $.All}}), {{$.Month}}, 0)))
SETTINGS max_partition_size_to_drop = 0;
{{end}}
{{end}}

{{define "delete the sealed days of a month"}}
{{range dailyTables}}
ALTER TABLE {{local .}} DELETE IN PARTITION {{$.Month}} WHERE {{template "row is sealed" $}}
SETTINGS mutations_sync = 1, mutations_execute_subqueries_on_initiator = 1;
{{end}}
{{end}}

{{define "read the logs' ends"}}
SELECT metric_id, source_id, argMax(positions, written_at) FROM {{from "log_ends"}} WHERE request_id = {{.}} GROUP BY metric_id, source_id
{{end}}
