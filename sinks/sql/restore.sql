{{define "list days"}}
SELECT metric_id, source_id, partition, toUInt16(day), count()
FROM {{from .Table}}
WHERE (metric_id, source_id, partition) IN (
    {{range $i, $s := .Streams}}{{if $i}}, {{end}}({{$s.Metric}}, {{$s.Source}}, {{$s.Partition}}){{end}}
)
GROUP BY metric_id, day, source_id, partition
{{end}}

{{/* Rows that have not merged yet come too. The window keeps the latest. */}}
{{define "restore totals"}}
SELECT toUInt16(day), partition{{range .Columns}}, {{.Column}}{{end}} FROM {{from .Table.Name}}
WHERE metric_id = {{.Metric}} AND source_id = {{.Source}} AND day IN {{list .Days}} AND (day, partition) IN (
    {{range $partition, $days := .ByPartition}}{{range $days}}({{.}}, {{$partition}}), {{end}}{{end}}(0, -2)
)
{{end}}
