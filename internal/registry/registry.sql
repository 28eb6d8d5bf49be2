{{/* The current entries, each before any that it outdates. Only a metric's earlier ones come too, as their rows are to be deleted. */}}
{{define "read the registry"}}
SELECT kind, name, epoch, id, readable_body, schema_version FROM {{from "registry"}}
ORDER BY epoch DESC, id DESC
LIMIT 1 BY kind, name, if(kind = 'metric', id, 0)
{{end}}

{{define "read the stamp"}}
SELECT sum(current_id), sumIf(current_id, kind NOT IN ({{range $i, $class := .ErasuresAndUpdates}}{{if $i}}, {{end}}{{text $class}}{{end}}))
FROM (SELECT kind, argMax(id, (epoch, id)) AS current_id FROM {{from "registry"}} WHERE kind != {{text .Bookkeeping}} GROUP BY kind, name)
{{end}}

{{define "read places"}}
SELECT metric_id, source_id, starts, needs, ends FROM {{from "revision_places"}} WHERE metric_id IN {{list .}}::Array(UInt64)
{{end}}

{{define "store the first entry"}}
INSERT INTO registry ({{.Columns}}) SELECT {{.Columns}} FROM sent_rows
WHERE (SELECT count() FROM {{from "registry"}} WHERE kind = {{text .Class}} AND name = {{text .Name}}) = 0
{{end}}
