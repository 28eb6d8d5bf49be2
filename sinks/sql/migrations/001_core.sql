-- What decides how records are counted. The highest (epoch, id) of a kind and name is current.
CREATE TABLE IF NOT EXISTS {{local "registry"}} (
    kind String,
    name String,
    epoch UInt64,
    id UInt64,
    value String
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (kind, name, epoch, id)
SETTINGS {{durable}};
{{distribute "registry" "id"}};

CREATE TABLE IF NOT EXISTS {{local "checkpoints"}} (
    metric_id UInt64,
    source_id UInt64,
    partition Int32,
    position Int64,
    leader_epoch Int32,
    topic_id String,
    counted UInt64,
    ignored UInt64,
    rejected UInt64,
    written_at DateTime('UTC') DEFAULT now()
) ENGINE = {{engine "ReplacingMergeTree" "position"}}
ORDER BY (metric_id, source_id, partition)
SETTINGS {{durable}};
{{distribute "checkpoints" "partition"}};

CREATE TABLE IF NOT EXISTS {{local "scores"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    source_id UInt64,
    partition Int32,
    score Int64,
    as_of Int64
) ENGINE = {{engine "ReplacingMergeTree" "as_of"}}
PARTITION BY toYYYYMM(day)
ORDER BY (metric_id, day, source_id, partition, site, key)
SETTINGS {{durable}}, index_granularity = 2048;
{{distribute "scores" "cityHash64(key)"}};

CREATE TABLE IF NOT EXISTS {{local "sketches"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    precision SimpleAggregateFunction(max, UInt8),
    audited SimpleAggregateFunction(min, Bool),
    state String EPHEMERAL unhex('0000'), -- an empty bitmap
    codes AggregateFunction(groupBitmap, UInt32) DEFAULT CAST(state, 'AggregateFunction(groupBitmap, UInt32)')
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toYYYYMM(day)
ORDER BY (metric_id, day, site, key)
SETTINGS {{durable}}, index_granularity = 256;
{{distribute "sketches" "cityHash64(key)"}};

CREATE TABLE IF NOT EXISTS {{local "bitmaps"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    name String,
    word UInt64,
    bits SimpleAggregateFunction(groupBitOr, UInt64)
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toYYYYMM(day)
ORDER BY (metric_id, day, site, key, name, word)
SETTINGS {{durable}};
{{distribute "bitmaps" "cityHash64(name, word)"}};

CREATE TABLE IF NOT EXISTS {{local "rejections"}} (
    source_id UInt64,
    partition Int32,
    position Int64,
    metric_ids Array(UInt64),
    topic String,
    reason String,
    key String,
    payload String CODEC(ZSTD(1)),
    written_at DateTime('UTC') DEFAULT now()
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (source_id, partition, position, metric_ids)
SETTINGS {{durable}};
{{distribute "rejections" "position"}};

CREATE TABLE IF NOT EXISTS {{local "expirations"}} (
    source_id UInt64,
    partition Int32,
    position Int64,
    metric_id UInt64,
    topic String,
    records Int64,
    written_at DateTime('UTC') DEFAULT now()
) ENGINE = {{engine "ReplacingMergeTree" "records"}}
ORDER BY (source_id, partition, position, metric_id)
SETTINGS {{durable}};
{{distribute "expirations" "partition"}};
