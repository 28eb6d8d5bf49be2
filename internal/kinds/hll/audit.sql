{{/* The audit holds each estimate against the exact members, which are stored as a bitmap metric's are. */}}

{{/* It chooses no rows for a metric of another kind, whose members would seem to have lost their sketches. */}}
{{define "hll is asked"}}{{asked}} AND arrayElement({{template "kinds by metric"}}, {metric:String}) = 'hll'{{end}}

{{/*
The dot is true of an estimate by likelihood. An audited sketch has codes of one sort, as an import ends the audit.
If the column approx is 0, the sketch is lost, and nothing tells.
*/}}
{{define "estimator"}}multiIf(approx = 0, '', {{.}}, 'likelihood', 'redis'){{end}}

{{/* That of a large count, from the columns estimator and precision. */}}
{{define "standard error"}}if(estimator = 'redis', 1.04, 0.649) / sqrt(exp2(precision)){{end}}

{{/*
From the columns exact, approx, precision and estimator.
Chance never makes a side 0, so that is a loss and an alarm at any size. It counts as an error of 100%.
The dot, if given, is by how much exact may be too high.
*/}}
{{define "verdict"}}
    (toInt64(approx) - toInt64(exact)) / if(exact = 0, approx, exact) AS error,
    toBool(abs(error) <= 0.0081) AS within_bound,
    toBool(sign(exact) != sign(approx)
        OR greatest(toInt64(approx) - toInt64(exact), toInt64(exact) - {{or . 0}} - toInt64(approx))
            > greatest(4, exact * 4 * {{template "standard error"}})) AS alarm
{{end}}

{{/*
A key is audited if it has either side, unless its sketch says that it is not.
While an erasure runs, a member may be there beside its token.
A UNION ALL lets a filter reach both tables' indexes, where a JOIN reads them whole.
*/}}
{{define "errors"}}
SELECT site, day, key, exact, approx, {{template "verdict" "toInt64(erased)"}}, precision, estimator
FROM (
    SELECT site, day, key, sum(counted) + erased AS exact, sum(gone) AS erased, sum(estimated) AS approx,
        greatest(max(bits), 14) AS precision, {{template "estimator" "max(likely)"}} AS estimator
    FROM (
        SELECT site, day, key, members AS counted, toUInt64(0) AS gone, toUInt64(0) AS estimated, toUInt8(0) AS bits, 0 AS likely,
            0 AS unaudited
        FROM ({{template "members" .}})
        UNION ALL
        SELECT site, day, key, 0, members, 0, 0, 0, 0 FROM ({{template "tokens" .}})
        UNION ALL
        SELECT site, day, key, 0, 0, uniques, precision, by_likelihood, 0 FROM ({{template "uniques" .}}) WHERE audited
        UNION ALL
        SELECT site, day, key, 0, 0, 0, 0, 0, 1 FROM {{from "sketches"}} WHERE {{.}} AND NOT audited
    )
    GROUP BY site, day, key
    HAVING max(unaudited) = 0
)
{{end}}

{{/*
The standard error of a count of some size. Redis's is that of linear counting while that is below 1.04/sqrt(m).
The likeliest count's rises from 0.408/sqrt(m) to 0.649/sqrt(m). The curve is fitted to its Cramér-Rao bound, and is within 1% of that.
*/}}
{{define "spread"}}
{{$load := "size / exp2(precision)"}}
{{$low := printf "least(%s, 9)" $load}}
if(estimator = 'redis', least(1.04, sqrt(exp({{$low}}) - {{$low}} - 1) / {{$low}}), 0.649 - 0.241 / (1 + pow({{$load}} / 6.4, 1.375)))
    / sqrt(exp2(precision))
{{end}}

{{/* Aggregates over the rows of "errors", with their size and spread. The half in the share is because an estimate is a whole number. */}}
{{define "accuracy"}}
    count() AS audited,
    sqrt(avg(error * error)) AS rms_error,
    sqrt(avg(spread * spread)) AS expected_rms,
    argMax(error, (abs(error), error)) AS worst_error,
    avg(within_bound) AS share_within_bound,
    avg(erf((floor(0.0081 * size) + 0.5) / (spread * size * sqrt(2)))) AS expected_share,
    countIf(alarm) AS alarms
{{end}}

{{/* From a query with the columns of "errors". */}}
{{define "accuracy by day"}}
SELECT site, day, {{template "accuracy"}}
FROM (SELECT *, if(exact = 0, approx, exact) AS size, {{template "spread"}} AS spread FROM ({{.}}))
GROUP BY site, day
{{end}}

{{/* The precision of an hll metric's rollup, or 0 if the key is not audited. Members with no sketch have lost it. */}}
{{define "audit precision"}}if(uniques = 0 AND members > 0, 14, sketch_precision){{end}}

{{define "rollup is audited"}}({{alias}}.members > 0 OR audited_precision > 0){{end}}

{{/* A day has its tokens until it is sealed. */}}
{{define "rollup errors"}}
SELECT site, day, key, exact, approx, {{template "verdict" "toInt64(erased)"}}, precision, estimator
FROM (
    SELECT site, day, key, sum(counted) AS exact, sum(gone) AS erased, sum(estimated) AS approx, max(bits) AS precision,
        {{template "estimator" "max(likely)"}} AS estimator
    FROM (
        SELECT site, day, key, members AS counted, toUInt64(0) AS gone, uniques AS estimated, {{template "audit precision"}} AS bits,
            by_likelihood AS likely
        FROM ({{template "rollups" (where . "rollup is audited")}})
        UNION ALL
        SELECT site, day, key, 0, members, 0, 0, false FROM ({{template "tokens" .}})
    )
    GROUP BY site, day, key
)
WHERE precision > 0
{{end}}
