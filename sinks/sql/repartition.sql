{{/* The dot is the database. */}}
{{define "list tables by month"}}
SELECT name, engine FROM system.tables WHERE database = {{text .}} AND partition_key = '{{template "by month"}}'
{{end}}

{{/* The first two statements change nothing. They stop a user who lacks the rights to go on, while that still does no harm. */}}
{{define "raise the fence of a repartition"}}
{{template "make schema_versions"}};
ALTER TABLE {{name "schema_versions"}} DELETE WHERE 0;
{{template "record the schema version" .}};
{{end}}

{{define "lift the fence of a repartition"}}
ALTER TABLE {{name "schema_versions"}} DELETE WHERE version = {{.Version}} SETTINGS mutations_sync = 1;
{{end}}

{{/* The dot of the rest is a move. */}}
{{define "take the table away"}}RENAME TABLE {{name .Name}} TO {{name .Old}}{{end}}

{{/* Reloading waits for the inserts that began under the table's own name, and a mutation for those before it, such as an erasure's. */}}
{{define "wait for the table's writers"}}
{{template "reload table" .Old}}
ALTER TABLE {{name .Old}} DELETE WHERE 0 SETTINGS mutations_sync = 1;
{{end}}

{{define "list the partitions to move"}}SELECT DISTINCT _partition_id FROM {{name .Old}}{{end}}

{{/* The settings overrule a profile's, by which fewer rows would be copied than are dropped. */}}
{{define "move a partition"}}
INSERT INTO {{name .New}} SELECT * FROM {{name .Old}} WHERE _partition_id = {{text .Partition}} SETTINGS limit = 0, offset = 0;
ALTER TABLE {{name .Old}} DROP PARTITION ID {{text .Partition}} SETTINGS max_partition_size_to_drop = 0;
{{end}}

{{define "give the table back"}}RENAME TABLE {{name .New}} TO {{name .Name}}{{end}}

{{define "drop the emptied table"}}DROP TABLE IF EXISTS IF EMPTY {{name .Old}}{{end}}
