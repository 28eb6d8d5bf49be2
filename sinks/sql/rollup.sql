{{/* A day whose rows are in the same parts as before has not changed. Finding that out reads no figure. */}}
{{define "list parts"}}
SELECT metric_id, toUInt16(day), sum(hash), sum(size)
FROM (
    {{range $i, $table := dailyTables}}{{if $i}} UNION ALL {{end}}
    SELECT metric_id, day, cityHash64('{{$table}}', hostName(), _part, count()) AS hash, count() AS size
    FROM {{from $table}} WHERE day BETWEEN {{date $.From}} AND {{date $.To}} GROUP BY metric_id, day, hostName(), _part
    {{end}}
)
GROUP BY metric_id, day ORDER BY day
{{end}}

{{define "list rollups"}}
SELECT metric_id, toUInt16(day), last_weight, last_parts, last_top, last_ended, last_rolled_at,
    toBool(
        (metric_id, day) GLOBAL IN (SELECT metric_id, day FROM {{from "rollups"}} WHERE {{template "day is kept"}} AND key = '')
        AND (last_top = 0 OR (metric_id, day) GLOBAL IN (SELECT metric_id, day FROM {{from "rankings"}}))
    )
FROM ({{template "rolled"}})
{{end}}

{{/*
The figures of any kind of metric. The dot has a metric's id and days. Each daily table has a template "figures of TABLE", which
takes a condition and gives site, day, key, score, uniques, members, audited_precision, and a weight that grows with each change.
*/}}
{{define "figures"}}
{{range $i, $table := dailyTables}}{{if $i}} UNION ALL {{end}}
({{include (own "figures of" $table) (include "in these days" $)}})
{{end}}
{{end}}

{{define "weigh days"}}SELECT toUInt16(day), sum(weight) FROM ({{template "figures" .}}) GROUP BY day{{end}}

{{define "roll up figures"}}
INSERT INTO {{name "rollups"}} (metric_id, day, site, key, score, uniques, members, audited_precision, mass)
SELECT {{.Metric}}, day, site, key, sum(score), sum(uniques), sum(members), max(audited_precision), sum(weight)
FROM ({{template "figures" .}}) GROUP BY day, site, key
{{end}}

{{define "roll up rankings"}}
INSERT INTO {{name "rankings"}} (metric_id, day, site, top, mass)
SELECT {{.Metric}}, day, site,
    arraySlice(arrayPartialReverseSort({{.Top}}, groupArrayIf((total, key), key != '' AND total > 0)), 1, {{.Top}}), sum(weight)
FROM (
    SELECT day, site, key, argMax(score, mass) AS total, max(mass) AS weight
    FROM {{from "rollups"}} WHERE metric_id = {{.Metric}} AND day IN {{list .Days}} GROUP BY day, site, key
)
GROUP BY day, site
{{end}}

{{define "list months with sealed rows"}}
SELECT DISTINCT toYYYYMM(day) AS month, toBool(month < toYYYYMM(assumeNotNull({{template "first kept day"}}))) AS whole
FROM ({{range $i, $table := dailyTables}}{{if $i}} UNION ALL {{end}}
    SELECT DISTINCT day FROM {{from $table}} WHERE {{template "day is sealed"}}
{{end}})
{{end}}

{{/*
The dot of these two is a month. One that is wholly sealed is dropped, which rewrites nothing. No partition has the month 0.
Each statement reads the sealed day itself, as the database may have been made again since the rollup looked.
*/}}
{{define "drop a sealed month"}}
{{range dailyTables}}
ALTER TABLE {{local .}} DROP PARTITION tuple(assumeNotNull(if({{$}} < toYYYYMM({{template "first kept day"}}), {{$}}, 0)))
SETTINGS max_partition_size_to_drop = 0;
{{end}}
{{end}}

{{define "delete the sealed days of a month"}}
{{range dailyTables}}
ALTER TABLE {{local .}} DELETE IN PARTITION {{$}} WHERE {{template "day is sealed"}}
SETTINGS mutations_sync = 1, mutations_execute_subqueries_on_initiator = 1;
{{end}}
{{end}}
