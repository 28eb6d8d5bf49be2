{{/* Each server keeps its own schema version, as each is migrated by itself. */}}
{{define "make schema_versions"}}
CREATE TABLE IF NOT EXISTS {{name "schema_versions"}} (version UInt32, layout String, applied_at DateTime('UTC') DEFAULT now())
ENGINE = ReplacingMergeTree ORDER BY version
{{- end}}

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
