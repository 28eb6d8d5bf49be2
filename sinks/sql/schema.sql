{{/* Each server keeps its own schema version, as each is migrated by itself. */}}
{{define "make schema_versions"}}
CREATE TABLE IF NOT EXISTS {{name "schema_versions"}} (version UInt32, layout String, applied_at DateTime('UTC') DEFAULT now())
ENGINE = ReplacingMergeTree ORDER BY version
{{- end}}

{{/* What runs before the migrations. */}}
{{define "start"}}
{{template "make schema_versions"}};

{{/* A table that a migration alters is made here in today's shape. In its first shape, a new replica could not join the others. */}}
CREATE TABLE IF NOT EXISTS {{local "registry"}} (
    kind String,
    name String,
    epoch UInt64,
    id UInt64,
    body String,
    schema_version UInt32 DEFAULT 3
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (kind, name, epoch, id)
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
{{end}}

{{/* The dot, if any, is a version to pass over. */}}
{{define "read the schema version"}}
SELECT max(version), argMax(layout, version) FROM {{name "schema_versions"}}{{with .}} WHERE version != {{.}}{{end}}
{{end}}

{{define "record the schema version"}}
INSERT INTO {{name "schema_versions"}} (version, layout) SELECT {{.Version}}, {{text .Layout}}
{{end}}

{{define "list tables"}}SELECT name, toString(uuid) FROM system.tables WHERE database = {{text .}}{{end}}

{{define "list columns"}}SELECT table, name FROM system.columns WHERE database = {{text .}}{{end}}

{{define "read the views' versions"}}SELECT version, digest FROM {{name "view_versions"}}{{end}}

{{define "record the views' version"}}INSERT INTO {{name "view_versions"}} (version, digest) SELECT {{.Version}}, {{.Digest}}{{end}}

{{define "count nodes"}}SELECT uniqExact(host_name, port) FROM system.clusters WHERE cluster = {{text .}}{{end}}
