{{/*
The file cells.sql explains these tables. Each but the first two is a kind's table, with a period and a combination.
A key has many cells, so they are sorted by its hash, which takes half the time of comparing its text.
*/}}

-- The values that a combination stands for. They are stored nowhere else, so an erasure changes no count.
CREATE TABLE IF NOT EXISTS {{local "labels"}} (
    metric_id UInt64,
    day Date,
    combination UInt64,
    dimensions Array(String),
    texts Array(String)
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (metric_id, day, combination)
SETTINGS {{durable}};
{{distribute "labels" "combination"}};

-- What breakdowns and ranges need of a sealed day. Each kind says what its piece is, and which of the next columns it fills.
CREATE TABLE IF NOT EXISTS {{local "rollup_cells"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    combination UInt64,
    piece Int32,
    score Int64,
    sum Float64,
    codes AggregateFunction(groupBitmap, UInt32),
    mass UInt128
) ENGINE = {{engine "ReplacingMergeTree" "mass"}}
ORDER BY (metric_id, day, site, key, combination, piece)
SETTINGS {{durable}}, index_granularity = 1024;
{{distribute "rollup_cells" "cityHash64(key)"}};

CREATE TABLE IF NOT EXISTS {{local "score_cells"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    period Int32,
    combination UInt64,
    source_id UInt64,
    partition Int32,
    score Int64,
    as_of Int64
) ENGINE = {{engine "ReplacingMergeTree" "as_of"}}
PARTITION BY toYYYYMM(day)
ORDER BY (metric_id, day, source_id, partition, site, cityHash64(key), period, combination, key)
SETTINGS {{durable}}, index_granularity = 2048;
{{distribute "score_cells" "cityHash64(key)"}};

CREATE TABLE IF NOT EXISTS {{local "sketch_cells"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    period Int32,
    combination UInt64,
    precision SimpleAggregateFunction(max, UInt8),
    state String EPHEMERAL unhex('0000'), -- an empty bitmap
    codes AggregateFunction(groupBitmap, UInt32) DEFAULT CAST(state, 'AggregateFunction(groupBitmap, UInt32)')
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toYYYYMM(day)
ORDER BY (metric_id, day, site, cityHash64(key), period, combination, key)
SETTINGS {{durable}}, index_granularity = 1024;
{{distribute "sketch_cells" "cityHash64(key)"}};

CREATE TABLE IF NOT EXISTS {{local "bitmap_cells"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    period Int32,
    combination UInt64,
    name String, -- always empty, so that the formulas of the table bitmaps serve this one too
    word UInt64,
    bits SimpleAggregateFunction(groupBitOr, UInt64)
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toYYYYMM(day)
ORDER BY (metric_id, day, site, cityHash64(key), period, combination, key, name, word)
SETTINGS {{durable}};
{{distribute "bitmap_cells" "cityHash64(word)"}};

CREATE TABLE IF NOT EXISTS {{local "pack_cells"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    period Int32,
    combination UInt64,
    bucket UInt16,
    uuids SimpleAggregateFunction(groupUniqArrayArray, Array(UUID)) CODEC(NONE),
    names SimpleAggregateFunction(groupUniqArrayArray, Array(String)) CODEC(ZSTD(1))
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toYYYYMM(day)
ORDER BY (metric_id, day, site, cityHash64(key), period, combination, key, bucket)
SETTINGS {{durable}}, index_granularity = 256, index_granularity_bytes = 262144;
{{distribute "pack_cells" "cityHash64(key, bucket)"}};
