{{/* Each day comes from the rollups or from the live views, never both. */}}
{{define "rollup days"}}
(SELECT day FROM rollup_days GROUP BY day HAVING max(final)
{{if .quick}} OR min(ended) AND hasAll(groupArray(metric), {{if .metric}}[@metric]{{else}}['views', 'visitors']{{end}}){{end}})
{{end}}

{{define "in scope"}}{{if not .everySite}}site = @site AND {{end}}day BETWEEN @from AND @to{{end}}
{{define "live"}}{{template "in scope" .}} AND day NOT IN {{template "rollup days" .}}{{end}}
{{define "rolled"}}{{template "in scope" .}} AND day IN {{template "rollup days" .}}{{end}}

{{define "uv"}}
{{$pages := or (and .pages "AND page IN @pages") (and .everyPage "AND page != ''") "AND page = ''"}}
{{$live := "uv_daily"}}{{$rolled := "rollup_uv"}}
{{if .withoutViews}}{{/* The metric views goes only with visitors, so any other has no pv. */}}
{{$columns := "(SELECT site, day, key AS page, CAST(NULL, 'Nullable(UInt64)') AS pv, uniques AS uv FROM "}}
{{$live = print $columns "metric_uniques(metric = @metric))"}}{{$rolled = print $columns "metric_rollup(metric = @metric))"}}
{{end}}
SELECT day, {{if or .pages .everyPage}}page,{{end}} pv, uv FROM (
    SELECT day, page, pv, uv FROM {{$live}} WHERE {{template "live" .}} {{$pages}}
    UNION ALL
    SELECT day, page, pv, uv FROM {{$rolled}} WHERE {{template "rolled" .}} {{$pages}}
)
ORDER BY day, pv DESC, page
{{end}}

{{define "uniques"}}
SELECT uniques AS uv FROM metric_uniques_range(metric = @metric, site = @site, from = @from, to = @to, keys = @pages)
{{end}}

{{define "totals"}}
SELECT key, sum(part) AS score FROM (
    SELECT key, score AS part FROM metric_scores(metric = @metric) WHERE {{template "live" .}}
    UNION ALL
    SELECT key, score FROM metric_rollup(metric = @metric) WHERE {{template "rolled" .}}
)
WHERE key != '' GROUP BY key
{{end}}

{{define "ranked"}}SELECT row_number() OVER (ORDER BY score DESC, key DESC) AS rank, key, score{{end}}

{{define "top"}}
{{template "ranked"}} FROM ({{template "totals" .}} HAVING score > 0 ORDER BY score DESC, key DESC LIMIT @limit) ORDER BY rank
{{end}}

{{define "rank"}}
SELECT * FROM ({{template "ranked"}} FROM ({{template "totals" .}})) WHERE key = @key
{{end}}

{{define "scores"}}
SELECT * FROM ({{template "ranked"}} FROM ({{template "totals" .}} HAVING score >= @min)) WHERE score <= @max ORDER BY rank LIMIT @limit
{{end}}

{{define "attendance"}}
{{$places := or (and .everyPlace "AND key != ''") "AND key = @key"}}
SELECT day, {{if .everyPlace}}key AS place,{{end}} members AS users FROM (
    SELECT day, key, members FROM metric_members(metric = @metric) WHERE {{template "live" .}} {{$places}}
    UNION ALL
    SELECT day, key, members FROM metric_rollup(metric = @metric) WHERE {{template "rolled" .}} {{$places}}
)
ORDER BY day, key
{{end}}

{{define "accuracy"}}
SELECT * FROM (
    SELECT * FROM metric_accuracy(metric = @metric) WHERE {{template "live" .}}
    UNION ALL
    SELECT * FROM metric_rollup_accuracy(metric = @metric) WHERE {{template "rolled" .}}
)
ORDER BY day, site
{{end}}

{{define "accuracy by day"}}
SELECT day, toFloat64(sum(audited)) AS counts, sqrt(sum(pow(rms_error, 2) * audited) / counts), sqrt(sum(pow(expected_rms, 2) * audited) / counts),
    max(abs(worst_error)), sum(share_within_bound * audited) / counts, sum(expected_share * audited) / counts, toFloat64(sum(alarms))
FROM ({{template "accuracy" .}}) GROUP BY day ORDER BY day
{{end}}

{{define "errors"}}
{{$which := or (and .alarms "AND alarm") "AND key = ''"}}
SELECT site, day, key, exact, approx, error FROM (
    SELECT * FROM metric_error(metric = @metric) WHERE {{template "live" .}} {{$which}}
    UNION ALL
    SELECT * FROM metric_rollup_error(metric = @metric) WHERE {{template "rolled" .}} {{$which}}
)
ORDER BY day, site, key
{{end}}

{{define "sites"}}SELECT site FROM sites(from = @from, to = @to) ORDER BY site LIMIT 1000{{end}}

{{define "stored days"}}SELECT first_day, last_day, (SELECT maxOrNull(rolled_at) FROM rollup_days) AS rolled_at FROM stored_days{{end}}
