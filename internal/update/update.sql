{{define "revision is discarded"}}has({{list .Discarded}}::Array(UInt64), metric_id){{end}}

{{define "day was taken"}}(0{{range $id, $day := .TakenFrom}} OR metric_id = {{$id}} AND day >= {{date $day}}{{end}}){{end}}

{{/* The dot is the leftovers. */}}
{{define "purge"}}
{{range concat dailyTables (words "rollups rollup_cells rankings rolled labels")}}
ALTER TABLE {{local .}} DELETE WHERE {{template "revision is discarded" $}} OR {{template "day was taken" $}};
{{end}}
{{if .Copied}}{{range undatedTables}}
ALTER TABLE {{local .}} DELETE WHERE has({{list $.Copied}}::Array(UInt64), metric_id);
{{end}}{{end}}
{{if .Discarded}}
{{range concat undatedTables (words "checkpoints expirations log_ends revision_places copy_marks shortfalls")}}
ALTER TABLE {{local .}} DELETE WHERE {{template "revision is discarded" $}};
{{end}}
ALTER TABLE {{local "rejections"}} DELETE WHERE hasAll({{list .Discarded}}::Array(UInt64), metric_ids);
{{end}}
{{end}}

{{define "take over rows"}}{{include (print "respell " .Table.Name) .}}{{end}}

{{define "read the gaps' ends"}}
SELECT metric_id, source_id, partition, max(position + records) FROM {{from "expirations"}} GROUP BY metric_id, source_id, partition
{{end}}
