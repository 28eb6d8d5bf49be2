{{/* The formulas that all kinds share. Unless a comment says otherwise, a formula's dot is a condition; see conditions.sql. */}}

{{define "current"}}
SELECT kind, name, latest.1 AS epoch, latest.2 AS id, latest.3 AS body
FROM (SELECT kind, name, max((epoch, id, readable_body)) AS latest FROM {{from "registry"}} GROUP BY kind, name)
{{end}}

{{/*
The column mass is a row's weight, with its generation in the top 32 bits. See the package rollup.
A row that has a generation and no weight says that its key is gone.
*/}}
{{define "weight"}}bitAnd({{.}}, bitShiftLeft(toUInt128(1), 96) - 1){{end}}
{{define "generation" -}}
bitShiftLeft(toUInt128(transform(toUInt16(day), {{list .Days}}::Array(UInt16), {{list .Generations}}::Array(UInt64), toUInt64(0))), 96)
{{- end}}

{{/*
Of a Part of a Table. A mutation gives every part a fifth number, even if it changes no row, so that is left out.
One that deletes rows changes their count, and an erasure outdates the marks of its days itself.
*/}}
{{define "hash of a part"}}cityHash64('{{.Table}}', hostName(), arraySlice(splitByChar('_', {{.Part}}), 1, 4)){{end}}

{{/* Of some Rows of a Table. A day's fingerprint is the sum of its parts here; see the package rollup. */}}
{{define "fingerprints"}}
SELECT metric_id, day, {{template "hash of a part" dict "Table" .Table "Part" "_part"}} * count() AS parts, count() AS size
FROM {{from .Table}} WHERE {{.Rows}} GROUP BY metric_id, day, _part, hostName()
{{end}}

{{define "rollups"}}
SELECT site, day, key, argMax({{alias}}.score, mass) AS score, argMax({{alias}}.members, mass) AS members,
    argMax({{alias}}.uniques, mass) AS uniques, argMax(audited_precision, mass) AS sketch_precision,
    argMax({{alias}}.by_likelihood, mass) AS by_likelihood
FROM {{from "rollups"}} AS {{alias}} WHERE {{.}}
GROUP BY site, day, key
HAVING {{template "weight" "max(mass)"}} > 0
{{end}}

{{define "rolled"}}
SELECT metric_id, day, latest.1 AS last_weight, latest.3 AS last_parts, latest.4 AS last_top, latest.5 AS last_ended,
    latest.6 AS last_rolled_at, latest.7 AS last_member_parts
FROM (
    SELECT metric_id, day, max((mass, checked_at, parts, top, ended, rolled_at, member_parts)) AS latest
    FROM {{from "rolled"}} GROUP BY metric_id, day
)
{{end}}

{{/*
The one place that decides between a day's state and its rollup. Each day comes from the query Live or from the query
RolledUp, never both. Metric and Quick, if given, replace the view's parameters. Metrics lists all that are shown together.
Unchanged, if given, is true of further days whose rollups serve; see views/3_rollups_unchanged.sql.
*/}}
{{define "live or rolled up"}}
{{$rolledUp := include "day is read from its rollup" .}}
{{with .Unchanged}}{{$rolledUp = printf "%s OR %s" $rolledUp .}}{{end}}
{{template "from either" dict "Columns" .Columns "Live" .Live "RolledUp" .RolledUp "Unchanged" $rolledUp}}
{{end}}

{{/* The same for a view that leaves sealed days out, and so takes only the Unchanged from their rollups. */}}
{{define "from either"}}
SELECT * FROM (
    SELECT site, day, {{.Columns}} FROM ({{.Live}}) WHERE NOT ({{.Unchanged}})
    UNION ALL
    SELECT site, day, {{.Columns}} FROM ({{.RolledUp}}) WHERE {{.Unchanged}}
)
{{end}}

{{/*
A sealed day has only its rollup. A reader who asks for quick figures also takes a rollup that was made after its day ended,
if every metric in the row has one. Otherwise a row could be half live and half stale.
*/}}
{{define "day is read from its rollup"}}
{{$metric := or .Metric "{metric:String}"}}
{{$metrics := or .Metrics "[{metric:String}]"}}
toUInt16(day) < {{template "first kept day of" $metric}} OR {{or .Quick "{quick:Bool}"}} AND day IN (
    SELECT day FROM {{name "rollup_days"}} WHERE ended GROUP BY day HAVING hasAll(groupArray(metric), {{$metrics}})
)
{{end}}

{{/* A set's and a list's rows tell of their last event in a version; see migrations/003_sets_and_lists.sql. The dot is its column. */}}
{{define "version's micros"}}toInt64(bitShiftRight({{.}}, 75)) - 86400000000{{end}}

{{define "version's partition"}}toInt32(bitAnd(toUInt64(bitShiftRight({{.}}, 60)), 32767)){{end}}

{{define "version's position"}}toInt64(bitAnd(toUInt64(bitShiftRight({{.}}, 1)), 576460752303423487)){{end}}
