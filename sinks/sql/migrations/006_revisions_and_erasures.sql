-- Where each partition stood when a revision was made.
CREATE TABLE IF NOT EXISTS {{local "revision_places"}} (
    metric_id UInt64,
    source_id UInt64,
    starts Array(Int64),
    needs Array(Int64),
    ends Array(Int64)
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (metric_id, source_id)
SETTINGS {{durable}};
{{distribute "revision_places" "metric_id"}};

-- An event of this day was read at this position. Each event that takes its partition to a later day has a row.
CREATE TABLE IF NOT EXISTS {{local "milestones"}} (
    source_id UInt64,
    partition Int32,
    day Date,
    position SimpleAggregateFunction(min, Int64)
) ENGINE = {{engine "AggregatingMergeTree"}}
ORDER BY (source_id, partition, day)
SETTINGS {{durable}};
{{distribute "milestones" "partition"}};

-- Keyed hashes of ids, with their lengths, and where each source's partitions ended when they were erased.
CREATE TABLE IF NOT EXISTS {{local "erasures"}} (
    id UInt64,
    hashes Array(UInt64),
    lengths Array(UInt16),
    source_ids Array(UInt64),
    ends Array(Array(Int64)),
    spared_paths Array(String),
    erased_at DateTime('UTC') DEFAULT now()
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY id
SETTINGS {{durable}};
{{distribute "erasures" "id"}};

-- A token for each erased member that a sketch still counts, so that the audit does not miss it.
CREATE TABLE IF NOT EXISTS {{local "tokens"}} (
    metric_id UInt64,
    day Date,
    site String,
    key String,
    token UInt64
) ENGINE = {{engine "ReplacingMergeTree"}}
PARTITION BY toYYYYMM(day)
ORDER BY (metric_id, day, site, key, token)
SETTINGS {{durable}};
{{distribute "tokens" "cityHash64(key)"}};

{{range .Lacking "rejections" "day"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS record_time Int64, ADD COLUMN IF NOT EXISTS headers String CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS day Date;
{{end}}
