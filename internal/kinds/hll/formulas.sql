{{define "sketches"}}
SELECT site, day, key, groupBitmapOrState(codes) AS merged, max(precision) AS p, min(audited) AS is_audited
FROM {{from "sketches"}} WHERE {{.}}
GROUP BY site, day, key
{{end}}

{{define "uniques"}}
WITH {{template "estimate"}}
SELECT site, day, key, estimate AS uniques, p AS precision, is_audited AS audited, NOT is_filled AS by_likelihood
FROM ({{template "ranks" (include "sketches" .)}})
{{end}}

{{define "sketch of the union"}}
SELECT groupBitmapOrState(codes) AS merged, greatest(max(precision), 14) AS p FROM ({{template "sketches of any day" .}})
{{end}}

{{/* The estimate of the union of all the Rows of one site. Metric, if given, replaces the view's parameter. */}}
{{define "union"}}
WITH {{template "estimate"}}
SELECT estimate AS uniques
FROM ({{template "ranks" (include "sketch of the union" .Rows)}})
WHERE {{template "no sealed day is left out" dict "Metric" .Metric
    "Rows" (printf "%s AND NOT %s" .Rows (include "sketch outlived its day" .Rows))
    "Remedy" "ask for no earlier day, or for the whole site on days that are not in the view days_without_sketches"}}
{{end}}

{{define "tokens"}}SELECT site, day, key, uniqExact(token) AS members FROM {{from "tokens"}} WHERE {{.}} GROUP BY site, day, key{{end}}
