{{/* The formulas that all kinds share. Unless a comment says otherwise, a formula's dot is a condition; see conditions.sql. */}}

{{define "current"}}
SELECT kind, name, latest.1 AS epoch, latest.2 AS id, latest.3 AS body
FROM (SELECT kind, name, max((epoch, id, body)) AS latest FROM {{from "registry"}} GROUP BY kind, name)
{{end}}

{{/* The column mass is a row's weight. */}}
{{define "rollups"}}
SELECT site, day, key, argMax({{alias}}.score, mass) AS score, max({{alias}}.members) AS members,
    argMax({{alias}}.uniques, mass) AS uniques, argMax(audited_precision, mass) AS sketch_precision
FROM {{from "rollups"}} AS {{alias}} WHERE {{.}}
GROUP BY site, day, key
{{end}}

{{define "rolled"}}
SELECT metric_id, day, latest.1 AS last_weight, latest.3 AS last_parts, latest.4 AS last_top, latest.5 AS last_ended,
    latest.6 AS last_rolled_at
FROM (
    SELECT metric_id, day, max((mass, checked_at, parts, top, ended, rolled_at)) AS latest
    FROM {{from "rolled"}} GROUP BY metric_id, day
)
{{end}}

{{/*
Each day of the metric that is asked, from the query Live or from the query RolledUp, never both.
Columns are those after site, day and key. Quick replaces the view's parameter of that name.
*/}}
{{define "live or rolled up"}}
{{$days := include "days from rollups" (or .Quick "{quick:Bool}")}}
SELECT * FROM (
    SELECT site, day, key, {{.Columns}} FROM ({{.Live}}) WHERE day NOT IN ({{$days}})
    UNION ALL
    SELECT site, day, key, {{.Columns}} FROM ({{.RolledUp}}) WHERE day IN ({{$days}})
)
{{end}}

{{define "days from rollups"}}SELECT day FROM {{name "days_from_rollups"}} WHERE metric = {metric:String} AND quick = {{.}}{{end}}
