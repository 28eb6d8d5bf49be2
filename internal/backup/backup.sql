{{/* The dot of these two has some tables, the name of their database in the backup, and its place. */}}
{{define "back up"}}
BACKUP {{range $i, $table := .Tables}}{{if $i}}, {{end}}TABLE {{name $table}} AS {{$.Database}}.{{$table}}{{end}} TO {{.Place.SQL}}
{{end}}

{{define "put back"}}
RESTORE {{range $i, $table := .Tables}}{{if $i}}, {{end}}TABLE {{$.Database}}.{{$table}} AS {{name $table}}{{end}} FROM {{.Place.SQL}}
{{end}}

{{/* A backup can be read only by restoring it, so what is needed beforehand passes through a table of its own. */}}
{{define "put aside"}}RESTORE TABLE {{.Database}}.{{index .Tables 0}} AS {{name "backup_aside"}} FROM {{.Place.SQL}}{{end}}

{{define "read the backup's version"}}SELECT max(version), argMax(layout, version) FROM {{name "backup_aside"}}{{end}}

{{define "read the backup's tickets"}}SELECT id, max(sequence) FROM {{name "backup_aside"}} GROUP BY id{{end}}

{{/* The dot is the database. */}}
{{define "tell views from tables"}}SELECT name, toBool(engine = 'View') FROM system.tables WHERE database = {{text .}} ORDER BY name{{end}}

{{define "drop tables"}}
{{range .}}
DROP TABLE IF EXISTS {{name .}} SETTINGS max_table_size_to_drop = 0;
{{end}}
{{end}}

{{/* A part's name has a fifth piece once it has been mutated. */}}
{{define "count mutated rows"}}SELECT count() FROM {{name .}} WHERE length(splitByChar('_', _part)) > 4{{end}}

{{define "count rows"}}SELECT count() FROM {{name .}}{{end}}

{{/* The dot of these two is a fence. It takes the place of an earlier restore's, which can then no longer open the database. */}}
{{define "raise the fence"}}
{{template "make schema_versions"}};
{{template "record the schema version" .}};
ALTER TABLE {{name "schema_versions"}} DELETE WHERE layout != {{text .Layout}} SETTINGS mutations_sync = 1;
{{end}}

{{define "lift the fence"}}
ALTER TABLE {{name "schema_versions"}} DELETE WHERE layout = {{text .Layout}} SETTINGS mutations_sync = 1;
{{end}}

{{/* The dot has the first day that is not sealed, by revision. */}}
{{define "forget checkpoints and marks"}}
TRUNCATE TABLE {{local "checkpoints"}};
ALTER TABLE {{local "rolled"}} DELETE WHERE 0{{range $id, $day := .}} OR metric_id = {{$id}} AND day >= {{date $day}}{{end}}
SETTINGS mutations_sync = 1;
{{end}}
