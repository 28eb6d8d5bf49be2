{{/* Today's shapes of the tables. The file daily.sql of the package sinks says how they are used. */}}
{{define "shape of scores"}}(
    metric_id UInt64, day Date, site String, key String{{template "zstd" .}},
    source_id UInt64, partition Int32, {{template "column score" .}}, {{template "column as_of" .}}, since Int64,
    {{template "column scattered"}}
) {{template "engine of running totals" .}}
{{- end}}

{{define "shape of score_cells"}}(
    {{template "columns of a cell" .}},
    source_id UInt64, partition Int32, {{template "column score" .}}, {{template "column as_of" .}}, since Int64,
    {{template "column scattered"}}
) {{template "engine of running totals" .}}
{{- end}}
