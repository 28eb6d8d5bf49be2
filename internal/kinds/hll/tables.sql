{{/* Today's shapes of the tables. The file daily.sql of the package sinks says how they are used. */}}
{{define "shape of sketches"}}(
    metric_id UInt64, day Date, site String, key String{{template "zstd" .}},
    precision SimpleAggregateFunction(max, UInt8),
    audited SimpleAggregateFunction(min, Bool),
    {{template "columns of codes"}},
    {{template "column scattered"}}
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY {{template "partition key" .}}
ORDER BY (metric_id, day, site, key)
SETTINGS {{durable}}, index_granularity = 256
{{- end}}

{{define "shape of sketch_cells"}}(
    {{template "columns of a cell" .}},
    precision SimpleAggregateFunction(max, UInt8),
    {{template "columns of codes"}}{{template "zstd" .}},
    {{template "column scattered"}}
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY {{template "partition key" .}}
ORDER BY (metric_id, day, site, cityHash64(key), period, combination, key)
SETTINGS {{durable}}, index_granularity = 1024
{{- end}}

{{/* The state is an empty bitmap unless it is given. */}}
{{define "columns of codes" -}}
state String EPHEMERAL unhex('0000'),
codes AggregateFunction(groupBitmap, UInt32) DEFAULT CAST(state, 'AggregateFunction(groupBitmap, UInt32)')
{{- end}}

{{define "shape of tokens"}}(
    metric_id UInt64, day Date, site String, key String, token UInt64,
    {{template "column scattered"}}
) ENGINE = {{engine "ReplacingMergeTree"}}
PARTITION BY {{template "partition key" .}}
ORDER BY (metric_id, day, site, key, token)
SETTINGS {{durable}}
{{- end}}
