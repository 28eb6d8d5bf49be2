{{/* A day whose rows are in the same parts as before has not changed. Finding that out reads no figure. The dot is a listing. */}}
{{define "list parts"}}
SELECT metric_id, toUInt16(day), sum(parts), sumIf(parts, is_of_members), sum(size), sumIf(size, is_packs)
FROM (
    {{range $i, $table := dailyTables}}{{if $i}} UNION ALL {{end}}
    SELECT *, {{has memberTables $table}} AS is_of_members, {{eq $table "packs"}} AS is_packs
    FROM ({{template "fingerprints" dict "Table" $table "Rows" (include "day is listed" $)}})
    {{end}}
)
GROUP BY metric_id, day
{{end}}

{{define "day is listed"}}
day BETWEEN {{date .From}} AND {{date .To}}
{{with .Partitions}}
AND _partition_id {{if $.Others}}NOT {{end}}IN ({{range $i, $id := .}}{{if $i}}, {{end}}{{text $id}}{{end}})
{{end}}
{{end}}

{{/*
The fingerprints of one server's partitions, from its index, and whether each is wide. The dot is the database.
A DELETE FROM only hides its rows, which the index still has. So any difference from their count spoils the sum.
*/}}
{{define "list partitions"}}
SELECT id, sum(parts), toBool(id = '{{template "partition of scattered rows"}}')
FROM (
    {{range $i, $table := dailyTables}}{{if $i}} UNION ALL {{end}}
    SELECT splitByChar('_', part_name)[1] AS id,
        toUInt64({{template "hash of a part" dict "Table" $table "Part" "part_name"}} - 1) * sum(rows_in_granule) AS parts
    FROM mergeTreeIndex({{text $.Name}}, {{text ($.LocalName $table)}}) GROUP BY part_name
    UNION ALL
    SELECT _partition_id, count() FROM {{local $table}} GROUP BY _partition_id
    {{end}}
)
GROUP BY id
{{end}}

{{define "list marks"}}
SELECT metric_id, toUInt16(day), last_weight, last_parts, last_top, last_ended, last_rolled_at FROM ({{template "rolled"}})
{{end}}

{{/* The days from the dot on that have figures, with their generation, and whether they have a ranking. */}}
{{define "list rollups"}}
SELECT metric_id, toUInt16(day), toUInt64(bitShiftRight(max(mass), 96)),
    toBool((metric_id, day) GLOBAL IN (SELECT metric_id, day FROM {{from "rankings"}} WHERE day >= {{date .}}))
FROM {{from "rollups"}} WHERE day >= {{date .}} AND key = '' GROUP BY metric_id, day
{{end}}

{{/* The figures of any kind of metric. The dot is a batch. A table's rows have defaults in the columns that only others fill. */}}
{{define "figures"}}
{{range $i, $table := .Tables}}{{if $i}} UNION ALL {{end}}
SELECT site, day, key,
    {{range $.Figures}}{{if $table.Fills .}}{{.Name}}{{else}}{{template "no figure" .}} AS {{.Name}}{{end}}, {{end}}weight
FROM ({{expand $table.Figures.Query (include "in these days" $)}})
{{end}}
{{end}}

{{define "no figure"}}defaultValueOfTypeName({{text .Type}}){{end}}

{{define "weigh days"}}SELECT toUInt16(day), sum(weight) FROM ({{template "figures" .}}) GROUP BY day{{end}}

{{define "roll up figures"}}
INSERT INTO {{name "rollups"}} (metric_id, day, site, key, {{range .Figures}}{{.Name}}, {{end}}mass)
SELECT {{.Metric}}, day, site, key, {{range .Figures}}{{.Merge}}, {{end}}
    {{template "generation" .}} + sum(weight)
FROM (
    {{template "figures" .}}
    {{if .IsErased}}{{/* An erasure may have taken the last member of a key, whose row must not stay. */}}
    UNION ALL
    SELECT site, day, key, {{range .Figures}}{{template "no figure" .}}, {{end}}0 FROM {{from "rollups"}}
    WHERE metric_id = {{.Metric}} AND day IN {{list .Days}} AND {{template "day is kept"}} AND mass < {{template "generation" .}}
        {{range .Tables}}{{with index .Figures.Columns 0}}
        {{if not .Erasable}}AND {{.Name}} = {{template "no figure" .}} {{end}}
        {{end}}{{end}}
    {{end}}
)
GROUP BY day, site, key
{{end}}

{{define "roll up rankings"}}
INSERT INTO {{name "rankings"}} (metric_id, day, site, top, mass)
SELECT {{.Metric}}, day, site,
    arraySlice(arrayPartialReverseSort({{.Top}}, groupArrayIf((total, key), key != '' AND total > 0)), 1, {{.Top}}),
    {{template "generation" .}} + sum(weight)
FROM (
    SELECT day, site, key, argMax(score, mass) AS total, {{template "weight" "max(mass)"}} AS weight
    FROM {{from "rollups"}} WHERE metric_id = {{.Metric}} AND day IN {{list .Days}} GROUP BY day, site, key
)
GROUP BY day, site
{{end}}

{{/* The dot is a metric's name. */}}
{{define "list losses"}}SELECT metric_id, toUInt16(day) FROM {{name "losses"}} WHERE metric = {{text .}}{{end}}

{{define "read the clock"}}SELECT now(){{end}}

{{define "prepare a seal"}}{{expand .SQL .Batch}}{{end}}
