{{/* Today's shapes of the tables. The file daily.sql of the package sinks says how they are used. */}}
{{define "shape of bitmaps"}}(
    metric_id UInt64, day Date, site String, key String,
    name String, word UInt64, bits SimpleAggregateFunction(groupBitOr, UInt64),
    {{template "column scattered"}}
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY {{template "partition key" .}}
ORDER BY (metric_id, day, site, key, name, word)
SETTINGS {{durable}}
{{- end}}

{{define "shape of bitmap_cells"}}(
    {{template "columns of a cell" .}},
    name String, word UInt64, bits SimpleAggregateFunction(groupBitOr, UInt64),
    {{template "column scattered"}}
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY {{template "partition key" .}}
ORDER BY (metric_id, day, site, cityHash64(key), period, combination, key, name, word)
SETTINGS {{durable}}
{{- end}}

{{define "shape of packs"}}(
    metric_id UInt64, day Date, site String, key String,
    {{template "columns of a pack"}},
    {{template "column scattered"}}
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY {{template "partition key" .}}
ORDER BY (metric_id, day, site, key, bucket)
SETTINGS {{durable}}, index_granularity = 256, index_granularity_bytes = 262144
{{- end}}

{{define "shape of pack_cells"}}(
    {{template "columns of a cell" .}},
    {{template "columns of a pack"}},
    {{template "column scattered"}}
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY {{template "partition key" .}}
ORDER BY (metric_id, day, site, cityHash64(key), period, combination, key, bucket)
SETTINGS {{durable}}, index_granularity = 256, index_granularity_bytes = 262144
{{- end}}

{{define "columns of a pack" -}}
bucket UInt16,
uuids SimpleAggregateFunction(groupUniqArrayArray, Array(UUID)) CODEC(NONE),
names SimpleAggregateFunction(groupUniqArrayArray, Array(String)) CODEC(ZSTD(1))
{{- end}}
