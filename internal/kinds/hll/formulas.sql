{{define "sketches"}}
SELECT site, day, key, groupBitmapOrState(codes) AS merged, max(precision) AS p, min(audited) AS is_audited
FROM {{from "sketches"}} WHERE {{.}}
GROUP BY site, day, key
{{end}}

{{/*
Redis's PFCOUNT of the columns merged and p, for a WITH clause. It names the result estimate.
at_least[r] is the number of registers of rank r or more, and the sums are Ertl's sigma and tau.
The cap keeps a saturated sketch, whose estimate is infinite, within Int64.
*/}}
{{define "estimate"}}
    exp2(p) AS m,
    arrayMap(code -> bitShiftRight(code, p), bitmapToArray(merged)) AS levels,
    arrayReduce('countResample(0, 51, 1)', levels, levels) AS at_least,
    1 - at_least[1] / m AS empty_share,
    1 - at_least[65 - p] / m AS open_share,
    empty_share + arraySum(k -> pow(empty_share, exp2(k)) * exp2(k - 1), range(1, 26)) AS sigma,
    (1 - open_share - arraySum(k -> pow(1 - pow(open_share, exp2(-k)), 2) * exp2(-k), range(1, if(open_share = 1, 1, 40)))) / 3 AS tau,
    toUInt8(least(65 - p, arrayCount(n -> n > 0, at_least) + 1)) AS rank_limit,
    arraySum(r -> (at_least[r] - at_least[r + 1]) * exp2(-r), range(1, rank_limit)) AS ranked,
    m * tau * exp2(p - 64) + ranked + m * sigma AS z,
    if(empty_share = 1, 0, toUInt64(least(floor(m * m / (2 * log(2)) / z + 0.5), 9e18))) AS estimate
{{end}}

{{define "uniques"}}
WITH {{template "estimate"}}
SELECT site, day, key, estimate AS uniques, p AS precision, is_audited AS audited FROM ({{template "sketches" .}})
{{end}}

{{/* PFCOUNT over the union of all the Rows of one site. Metric, if given, replaces the view's parameter. */}}
{{define "union"}}
WITH {{template "estimate"}}
SELECT estimate AS uniques
FROM (SELECT groupBitmapOrState(codes) AS merged, greatest(max(precision), 14) AS p FROM ({{template "sketches of any day" .Rows}}))
WHERE {{template "no sealed day is left out" dict "Metric" .Metric
    "Rows" (printf "%s AND NOT %s" .Rows (include "sketch outlived its day" .Rows))
    "Remedy" "ask for no earlier day, or for the whole site on days that are not in the view days_without_sketches"}}
{{end}}

{{define "tokens"}}SELECT site, day, key, uniqExact(token) AS members FROM {{from "tokens"}} WHERE {{.}} GROUP BY site, day, key{{end}}
