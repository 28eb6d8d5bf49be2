{{define "list days"}}
SELECT metric_id, source_id, partition, toUInt16(day), count()
FROM {{from .Table}}
WHERE (metric_id, source_id, partition) IN (
    {{range $i, $s := .Streams}}{{if $i}}, {{end}}({{$s.Metric}}, {{$s.Source}}, {{$s.Partition}}){{end}}
)
GROUP BY metric_id, day, source_id, partition
{{end}}

{{/*
Rows that have not merged yet come too. The window keeps the latest.
The order is that of the table, so that the server need not sort. Blocks are small, as keys may be long.
*/}}
{{define "restore totals"}}
{{$table := .Wanted.Table}}
SELECT toUInt16(day), partition{{range .Columns}}, {{.Column}}{{end}} FROM {{from $table.Name}}
WHERE metric_id = {{.Wanted.Revision}} AND source_id = {{.Wanted.Source}} AND day IN {{list .Days}} AND (day, partition) IN (
    {{range $partition, $days := .Wanted.Days}}{{range $days}}({{.}}, {{$partition}}), {{end}}{{end}}(0, -2)
)
{{if .Wanted.Keys}}
AND (day, partition, site, {{if $table.HasCells}}cityHash64(key){{else}}key{{end}}) IN (
    SELECT toDate(wanted_day), wanted_partition, wanted_site, {{if $table.HasCells}}cityHash64(wanted_key){{else}}wanted_key{{end}}
    FROM wanted_keys
)
{{end}}
{{if .Wanted.InOrder}}ORDER BY {{include (print "key of " $table.Name) nil}}{{end}}
SETTINGS max_block_size = 2048
{{end}}
