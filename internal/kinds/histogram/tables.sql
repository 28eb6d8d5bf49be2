{{/* Today's shapes of the tables. The file daily.sql of the package sinks says how they are used. */}}
{{define "shape of histograms"}}(
    metric_id UInt64, day Date, site String, key String,
    piece Int32, source_id UInt64, partition Int32, score Int64, sum Float64, as_of Int64, since Int64,
    {{template "column scattered"}}
) ENGINE = {{engine "ReplacingMergeTree" "as_of"}}
PARTITION BY {{.}}
PRIMARY KEY ({{template "key of histograms"}})
ORDER BY ({{template "key of histograms"}}, since)
SETTINGS {{durable}}, index_granularity = 2048
{{- end}}

{{define "shape of histogram_cells"}}(
    metric_id UInt64, day Date, site String, key String, period Int32, combination UInt64,
    piece Int32, source_id UInt64, partition Int32, score Int64, sum Float64, as_of Int64, since Int64,
    {{template "column scattered"}}
) ENGINE = {{engine "ReplacingMergeTree" "as_of"}}
PARTITION BY {{.}}
PRIMARY KEY ({{template "key of histogram_cells"}})
ORDER BY ({{template "key of histogram_cells"}}, since)
SETTINGS {{durable}}, index_granularity = 2048
{{- end}}
