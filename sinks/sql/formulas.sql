{{/* Each formula stands here once. A dot is a SQL condition on metric_id, which `of` makes. */}}

{{define "current"}}
SELECT kind, name, latest.1 AS epoch, latest.2 AS id, latest.3 AS value
FROM (SELECT kind, name, max((epoch, id, value)) AS latest FROM {{from "registry"}} GROUP BY kind, name)
{{end}}

{{/* The latest running total of each partition, summed. */}}
{{define "scores"}}
SELECT site, day, key, sum(total) AS score
FROM (
    SELECT site, day, key, argMax(score, as_of) AS total
    FROM {{from "scores"}} WHERE {{.}}
    GROUP BY day, source_id, partition, site, key
)
GROUP BY site, day, key
{{end}}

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
    arraySum(r -> (at_least[r] - at_least[r + 1]) * exp2(-r), range(1, toUInt8(least(65 - p, arrayCount(n -> n > 0, at_least) + 1)))) AS ranked,
    m * tau * exp2(p - 64) + ranked + m * sigma AS z,
    if(empty_share = 1, 0, toUInt64(least(floor(m * m / (2 * log(2)) / z + 0.5), 9e18))) AS estimate
{{end}}

{{define "uniques"}}
WITH {{template "estimate"}}
SELECT site, day, key, estimate AS uniques, p AS precision, is_audited AS audited FROM ({{template "sketches" .}})
{{end}}

{{define "words"}}
SELECT site, day, key, name, word, groupBitOr(bits) AS merged_bits
FROM {{from "bitmaps"}} WHERE {{.}}
GROUP BY site, day, key, name, word
{{end}}

{{define "members"}}
SELECT site, day, key, sum(bitCount(merged_bits)) AS members FROM ({{template "words" .}}) GROUP BY site, day, key
{{end}}

{{/* The member that a bit of a word stands for. */}}
{{define "member"}}if(name = '', toString(word * 64 + bit), name){{end}}

{{/* From the columns exact, approx and precision. 1.04/sqrt(m) is one standard error. */}}
{{define "verdict"}}
    (toInt64(approx) - toInt64(exact)) / exact AS error,
    toBool(abs(error) <= 0.0081) AS within_bound,
    toBool(abs(error) > 4 * 1.04 / sqrt(exp2(precision)) AND abs(toInt64(approx) - toInt64(exact)) > 4) AS alarm
{{end}}

{{/* A UNION ALL lets a filter reach both tables' indexes, where a JOIN reads them whole. */}}
{{define "errors"}}
SELECT site, day, key, exact, approx, {{template "verdict"}}, precision
FROM (
    SELECT site, day, key, sum(e) AS exact, sum(a) AS approx, max(bits) AS precision
    FROM (
        SELECT site, day, key, members AS e, toUInt64(0) AS a, toUInt8(0) AS bits FROM ({{template "members" .}})
        UNION ALL
        SELECT site, day, key, 0, uniques, precision FROM ({{template "uniques" .}}) WHERE audited
    )
    GROUP BY site, day, key
    HAVING exact > 0 AND precision > 0
)
{{end}}

{{/* PFCOUNT over the union of all the rows that match. */}}
{{define "union"}}
WITH {{template "estimate"}}
SELECT estimate AS uniques
FROM (SELECT groupBitmapOrState(codes) AS merged, greatest(max(precision), 14) AS p FROM {{from "sketches"}} WHERE {{.}})
{{end}}

{{/* Bit d-1 of a member's mask is day d of the month. */}}
{{define "month"}}
SELECT
    {{template "member"}} AS member,
    bitCount(mask) AS days,
    toUInt8(bitPositionsToArray(mask)[1] + 1) AS first_day,
    toUInt8(arrayMax(run -> length(run), splitByChar('0', bin(mask)))) AS longest_streak,
    toBool(days = toDayOfMonth(toLastDayOfMonth({month:Date}))) AS full_month
FROM (
    SELECT name, word, bit, toUInt32(arraySum((d, b) -> bitShiftLeft(bitAnd(bitShiftRight(b, bit), 1), d), month_days, day_bits)) AS mask
    FROM (
        SELECT name, word, groupArray(toUInt8(toDayOfMonth(day) - 1)) AS month_days, groupArray(merged_bits) AS day_bits,
            groupBitOr(merged_bits) AS any_day
        FROM ({{template "words" (print . " AND site = {site:String} AND day BETWEEN toStartOfMonth({month:Date}) AND toLastDayOfMonth({month:Date})")}})
        GROUP BY name, word
    )
    ARRAY JOIN bitPositionsToArray(any_day) AS bit
)
{{end}}
