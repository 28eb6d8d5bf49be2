{{/* A day whose rows are in the same parts as before has not changed. Finding that out reads no figure. */}}
{{define "list parts"}}
SELECT metric_id, toUInt16(day), sum(hash), sum(size)
FROM (
    {{range $i, $table := words "scores sketches bitmaps"}}{{if $i}} UNION ALL {{end}}
    SELECT metric_id, day, cityHash64('{{$table}}', hostName(), _part, count()) AS hash, count() AS size
    FROM {{from $table}} WHERE day BETWEEN {{date $.From}} AND {{date $.To}} GROUP BY metric_id, day, hostName(), _part
    {{end}}
)
GROUP BY metric_id, day ORDER BY day
{{end}}

{{define "list rollups"}}
SELECT metric_id, toUInt16(day), last_mass, last_parts, last_top, last_ended, last_rolled_at,
    toBool(
        (metric_id, day) GLOBAL IN (SELECT metric_id, day FROM {{from "rollups"}} WHERE day >= {{sealed}} AND key = '')
        AND (last_top = 0 OR (metric_id, day) GLOBAL IN (SELECT metric_id, day FROM {{from "rankings"}}))
    )
FROM ({{template "rolled"}})
{{end}}

{{/* The figures of any kind of metric, with their mass. The dot has a metric's id and days. */}}
{{define "figures"}}
{{$these := print "metric_id = " .Metric " AND day IN " (list .Days) " AND day >= " sealed}}
SELECT site, day, key, total AS s, toUInt64(0) AS u, toUInt64(0) AS n, toUInt8(0) AS a, toUInt128(latest + 1) AS weight
FROM ({{template "totals" $these}})
UNION ALL
(WITH {{template "estimate"}}
SELECT site, day, key, 0, estimate, 0, if(is_audited, p, 0), bitmapCardinality(merged) + toUInt8(NOT is_audited) FROM ({{template "sketches" $these}}))
UNION ALL
SELECT site, day, key, 0, 0, members, 0, members FROM ({{template "members" $these}})
{{end}}

{{define "weigh days"}}SELECT toUInt16(day), sum(weight) FROM ({{template "figures" .}}) GROUP BY day{{end}}

{{define "roll up figures"}}
INSERT INTO {{name "rollups"}} (metric_id, day, site, key, score, uniques, members, audited_precision, mass)
SELECT {{.Metric}}, day, site, key, sum(s), sum(u), sum(n), max(a), sum(weight) FROM ({{template "figures" .}}) GROUP BY day, site, key
{{end}}

{{/*
A key that has lost one side is lighter than its last rollup, though its other side may have grown since.
That rollup would stay, too low and with no alarm. So before the state goes, the larger of each side is stored.
*/}}
{{define "keep the audit's alarms"}}
INSERT INTO {{name "rollups"}} (metric_id, day, site, key, uniques, members, audited_precision, mass)
SELECT {{.Metric}}, day, site, key, max(approx), max(exact), max(bits), max(heft) + 1
FROM (
    SELECT day, site, key, sum(u) AS approx, sum(n) AS exact, max(a) AS bits, sum(weight) AS heft
    FROM ({{template "figures" .}}) GROUP BY day, site, key
    UNION ALL
    SELECT day, site, key, uniques, members, audited_precision, mass
    FROM {{from "rollups"}} WHERE metric_id = {{.Metric}} AND day IN {{list .Days}}
)
GROUP BY day, site, key
HAVING (max(approx), max(exact)) != argMax((approx, exact), heft)
{{end}}

{{define "roll up rankings"}}
INSERT INTO {{name "rankings"}} (metric_id, day, site, top, mass)
SELECT {{.Metric}}, day, site, arraySlice(arrayPartialReverseSort({{.Top}}, groupArrayIf((total, key), key != '' AND total > 0)), 1, {{.Top}}), sum(weight)
FROM (
    SELECT day, site, key, argMax(score, mass) AS total, max(mass) AS weight
    FROM {{from "rollups"}} WHERE metric_id = {{.Metric}} AND day IN {{list .Days}} GROUP BY day, site, key
)
GROUP BY day, site
{{end}}

{{define "count expired rows"}}
SELECT toBool(ifNull(0{{range words "scores sketches bitmaps"}} + (SELECT count() FROM {{from .}} WHERE day < {{sealed}}){{end}}, 0) > 0)
{{end}}

{{/* The statement reads the sealed day itself, as the database may have been made again since the rollup looked. */}}
{{define "delete expired rows"}}
{{range words "scores sketches bitmaps"}}
ALTER TABLE {{local .}} DELETE WHERE day < {{sealed}} SETTINGS mutations_sync = 1, mutations_execute_subqueries_on_initiator = 1;
{{end}}
{{end}}
