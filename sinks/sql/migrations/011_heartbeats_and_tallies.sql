-- Each worker says, for each source, which metrics it counts and at what positions the partitions end; -1 is unknown.
-- No figure rests on these rows, so they are not synced to disk, and no backup has them.
CREATE TABLE IF NOT EXISTS {{local "heartbeats"}} (
    beat_at DateTime64(3, 'UTC') DEFAULT now64(),
    worker_id UInt64,
    source_id UInt64,
    metrics Array(LowCardinality(String)),
    held Array(LowCardinality(String)),
    ends Array(Int64) CODEC(ZSTD(1)),
    patience_seconds UInt32,
    trouble String,
    stopped Bool
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (beat_at, worker_id, source_id)
TTL toDateTime(beat_at) + toIntervalHour(1)
SETTINGS merge_with_ttl_timeout = 3600, replicated_deduplication_window = 0;
{{distribute "heartbeats" "worker_id"}};

{{range .Lacking "checkpoints" "days"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS days String CODEC(ZSTD(1));
{{end}}
