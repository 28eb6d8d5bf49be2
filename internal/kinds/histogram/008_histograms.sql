-- Running totals, as in the table scores: how many amounts fell into an interval, and their sum.
CREATE TABLE IF NOT EXISTS {{local "histograms"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    piece Int32, -- the interval
    source_id UInt64,
    partition Int32,
    score Int64,
    sum Float64,
    as_of Int64
) ENGINE = {{engine "ReplacingMergeTree" "as_of"}}
PARTITION BY toYYYYMM(day)
ORDER BY (metric_id, day, source_id, partition, site, key, piece)
SETTINGS {{durable}}, index_granularity = 2048;
{{distribute "histograms" "cityHash64(key)"}};

CREATE TABLE IF NOT EXISTS {{local "histogram_cells"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    period Int32,
    combination UInt64,
    piece Int32,
    source_id UInt64,
    partition Int32,
    score Int64,
    sum Float64,
    as_of Int64
) ENGINE = {{engine "ReplacingMergeTree" "as_of"}}
PARTITION BY toYYYYMM(day)
ORDER BY (metric_id, day, source_id, partition, site, cityHash64(key), period, combination, key, piece)
SETTINGS {{durable}}, index_granularity = 2048;
{{distribute "histogram_cells" "cityHash64(key)"}};
