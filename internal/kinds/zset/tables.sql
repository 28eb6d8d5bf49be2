{{/* Today's shapes of the tables. The file daily.sql of the package sinks says how they are used. */}}
{{define "shape of scores"}}(
    metric_id UInt64, day Date, site String, key String{{template "zstd" .}},
    source_id UInt64, partition Int32, {{template "column score" .}}, {{template "column as_of" .}}, since Int64,
    {{template "column scattered"}}
) ENGINE = {{engine "ReplacingMergeTree" "as_of"}}
PARTITION BY {{template "partition key" .}}
PRIMARY KEY ({{template "key of scores"}})
ORDER BY ({{template "key of scores"}}, since)
SETTINGS {{durable}}, index_granularity = 2048
{{- end}}

{{define "shape of score_cells"}}(
    {{template "columns of a cell" .}},
    source_id UInt64, partition Int32, {{template "column score" .}}, {{template "column as_of" .}}, since Int64,
    {{template "column scattered"}}
) ENGINE = {{engine "ReplacingMergeTree" "as_of"}}
PARTITION BY {{template "partition key" .}}
PRIMARY KEY ({{template "key of score_cells"}})
ORDER BY ({{template "key of score_cells"}}, since)
SETTINGS {{durable}}, index_granularity = 2048
{{- end}}
