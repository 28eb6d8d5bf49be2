-- Members that are not integers, many to a row. A bucket's members have the same CRC-32 modulo 1,024.
-- The bucket 1,024 has any members.
CREATE TABLE IF NOT EXISTS {{local "packs"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    bucket UInt16,
    uuids SimpleAggregateFunction(groupUniqArrayArray, Array(UUID)) CODEC(NONE),
    names SimpleAggregateFunction(groupUniqArrayArray, Array(String)) CODEC(ZSTD(1))
) ENGINE = {{engine "AggregatingMergeTree"}}
PARTITION BY toYYYYMM(day)
ORDER BY (metric_id, day, site, key, bucket)
SETTINGS {{durable}}, index_granularity = 256, index_granularity_bytes = 262144;
{{distribute "packs" "cityHash64(key, bucket)"}};
