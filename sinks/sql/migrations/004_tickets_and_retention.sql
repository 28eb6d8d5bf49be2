{{/*
The release of schema version 3 checks the version only as it starts, but it reads registry.value before every
checkpoint and rollup. The new name stops a worker of that release that was left running.
*/}}
{{range .Lacking "registry" "body"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS schema_version UInt32 DEFAULT 3;
ALTER TABLE {{name .}} RENAME COLUMN IF EXISTS value TO body;
{{end}}

{{/* ClickHouse Cloud makes replicated tables of plain ones. A cluster's tables were made with this setting. */}}
{{if and .Upgrading (not .Clustered)}}
{{range words "registry checkpoints scores sketches bitmaps rejections expirations rollups rankings rolled memberships items"}}
ALTER TABLE {{name .}} MODIFY SETTING replicated_deduplication_window = 0;
{{end}}
{{end}}

-- Only its holder writes a ticket. So one that is gone, or has gone back, shows that the database has lost rows.
CREATE TABLE IF NOT EXISTS {{local "tickets"}} (
    id UInt64,
    sequence UInt64
) ENGINE = {{engine "ReplacingMergeTree" "sequence"}}
ORDER BY id
SETTINGS {{durable}};
{{distribute "tickets" "id"}};

-- Where each partition ended, at some moment after retention made the request.
CREATE TABLE IF NOT EXISTS {{local "log_ends"}} (
    request_id UInt64,
    metric_id UInt64,
    source_id UInt64,
    positions Array(Int64),
    written_at DateTime64(3, 'UTC') DEFAULT now64()
) ENGINE = {{engine "ReplacingMergeTree" "written_at"}}
ORDER BY (request_id, metric_id, source_id)
SETTINGS {{durable}};
{{distribute "log_ends" "metric_id"}};

-- Like schema_versions, this is each server's own. A digest of 0 says that the views are still being replaced.
CREATE TABLE IF NOT EXISTS {{name "view_versions"}} (
    version UInt32,
    digest UInt64
) ENGINE = ReplacingMergeTree
ORDER BY (version, digest);
