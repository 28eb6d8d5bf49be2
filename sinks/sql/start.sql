{{/* What runs before the migrations. The tables with days are made then too, by daily.sql. */}}
{{define "start"}}
{{template "make schema_versions"}};

{{/* A table that a migration alters is made here in today's shape. In its first shape, a new replica could not join the others. */}}
CREATE TABLE IF NOT EXISTS {{local "registry"}} (
    kind String,
    name String,
    epoch UInt64,
    id UInt64,
    body String,
    schema_version UInt32 DEFAULT 3,
    {{template "column readable_body"}}
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (kind, name, epoch, id)
SETTINGS {{durable}};

{{/* The columns that later kinds add come after those of its first shape. */}}
{{$first := words "score uniques members audited_precision"}}
CREATE TABLE IF NOT EXISTS {{local "rollups"}} (
    metric_id UInt64, day Date, site String, key String,
    score Int64, uniques UInt64, members UInt64, audited_precision UInt8, mass UInt128
    {{range figures}}{{if not (has $first .Name)}}, {{.Name}} {{.Type}}{{end}}{{end}}
) ENGINE = {{engine "ReplacingMergeTree" "mass"}}
ORDER BY (metric_id, day, site, key)
SETTINGS {{durable}}, index_granularity = 2048;

CREATE TABLE IF NOT EXISTS {{local "rolled"}} (
    metric_id UInt64,
    day Date,
    mass UInt128,
    parts UInt64,
    top UInt32,
    ended Bool,
    rolled_at DateTime64(3, 'UTC'),
    checked_at DateTime64(3, 'UTC') DEFAULT now64(),
    member_parts UInt64
) ENGINE = {{engine "ReplacingMergeTree" "mass"}}
ORDER BY (metric_id, day)
SETTINGS {{durable}};

CREATE TABLE IF NOT EXISTS {{local "rejections"}} (
    source_id UInt64,
    partition Int32,
    position Int64,
    metric_ids Array(UInt64),
    topic String,
    reason String,
    key String,
    payload String CODEC(ZSTD(1)),
    written_at DateTime('UTC') DEFAULT now(),
    record_time Int64,
    headers String CODEC(ZSTD(1)),
    day Date,
    frame String,
    event UInt16,
    transcribed Bool
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (source_id, partition, position, metric_ids, event)
SETTINGS {{durable}};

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
    written_at DateTime('UTC') DEFAULT now(),
    repeats UInt64,
    days String CODEC(ZSTD(1))
) ENGINE = {{engine "ReplacingMergeTree" "position"}}
ORDER BY (metric_id, source_id, partition)
SETTINGS {{durable}};

CREATE TABLE IF NOT EXISTS {{local "event_ids"}} (
    method_id UInt64,
    source_id UInt64,
    partition Int32,
    first_position Int64,
    last_position Int64,
    entries UInt32,
    packed String CODEC(NONE),
    written_at DateTime('UTC') DEFAULT now(),
    {{template "column steps"}}
) ENGINE = {{engine "ReplacingMergeTree"}}
PARTITION BY toMonday(written_at)
ORDER BY (method_id, source_id, partition, last_position, first_position)
SETTINGS {{durable}}, index_granularity = 256, index_granularity_bytes = 1048576;

CREATE TABLE IF NOT EXISTS {{local "erasures"}} (
    id UInt64,
    hashes Array(UInt64),
    lengths Array(UInt16),
    source_ids Array(UInt64),
    ends Array(Array(Int64)),
    spared_paths Array(String),
    erased_at DateTime('UTC') DEFAULT now(),
    scope String
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY id
SETTINGS {{durable}};

CREATE TABLE IF NOT EXISTS {{local "labels"}} (
    metric_id UInt64,
    day Date,
    combination UInt64,
    dimensions Array(String),
    texts Array(String),
    erased_texts UInt8
) ENGINE = {{engine "ReplacingMergeTree"}}
PRIMARY KEY (metric_id, day, combination)
ORDER BY (metric_id, day, combination, erased_texts)
SETTINGS {{durable}};
{{end}}
