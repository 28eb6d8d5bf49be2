{{/* Each formula stands here once. A dot is a SQL condition on metric_id, which `of` makes. */}}

{{define "current"}}
SELECT kind, name, latest.1 AS epoch, latest.2 AS id, latest.3 AS body
FROM (SELECT kind, name, max((epoch, id, body)) AS latest FROM {{from "registry"}} GROUP BY kind, name)
{{end}}

{{/* The latest running total of each partition. */}}
{{define "totals"}}
SELECT site, day, key, argMax(score, as_of) AS total, max(as_of) AS latest
FROM {{from "scores"}} WHERE {{.}}
GROUP BY day, source_id, partition, site, key
{{end}}

{{define "scores"}}
SELECT site, day, key, sum(total) AS score FROM ({{template "totals" .}}) GROUP BY site, day, key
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

{{/* Chooses the word that holds the parameter member. */}}
{{define "holds member"}}
{{$n := "if(toString(toUInt64OrZero({member:String})) = {member:String}, toUInt64OrZero({member:String}), 0)"}}
(name = if(toString({{$n}}) = {member:String}, '', {member:String}) AND word = intDiv({{$n}}, 64))
{{end}}

{{/*
From the columns exact, approx and precision. 1.04/sqrt(m) is one standard error.
Chance never makes a side 0, so that is a loss and an alarm at any size. It counts as an error of 100%.
*/}}
{{define "verdict"}}
    (toInt64(approx) - toInt64(exact)) / if(exact = 0, approx, exact) AS error,
    toBool(abs(error) <= 0.0081) AS within_bound,
    toBool(sign(exact) != sign(approx)
        OR abs(error) > 4 * 1.04 / sqrt(exp2(precision)) AND abs(toInt64(approx) - toInt64(exact)) > 4) AS alarm
{{end}}

{{/*
A key is audited if it has either side, unless its sketch says that it is not.
A UNION ALL lets a filter reach both tables' indexes, where a JOIN reads them whole.
*/}}
{{define "errors"}}
SELECT site, day, key, exact, approx, {{template "verdict"}}, precision
FROM (
    SELECT site, day, key, sum(e) AS exact, sum(a) AS approx, greatest(max(bits), 14) AS precision
    FROM (
        SELECT site, day, key, members AS e, toUInt64(0) AS a, toUInt8(0) AS bits, 0 AS unaudited FROM ({{template "members" .}})
        UNION ALL
        SELECT site, day, key, 0, uniques, precision, 0 FROM ({{template "uniques" .}}) WHERE audited
        UNION ALL
        SELECT site, day, key, 0, 0, 0, 1 FROM {{from "sketches"}} WHERE {{.}} AND NOT audited
    )
    GROUP BY site, day, key
    HAVING max(unaudited) = 0
)
{{end}}

{{/*
Aggregates over the rows of "errors". Theory's spread is that of linear counting while that is
below 1.04/sqrt(m). The half in the share is because an estimate is a whole number.
*/}}
{{define "accuracy"}}
{{$size := "if(exact = 0, approx, exact)"}}
{{$load := printf "least(%s / exp2(precision), 9)" $size}}
{{$spread := printf "least(1.04, sqrt(exp(%[1]s) - %[1]s - 1) / %[1]s) / sqrt(exp2(precision))" $load}}
    count() AS audited,
    sqrt(avg(error * error)) AS rms_error,
    sqrt(avg(pow({{$spread}}, 2))) AS expected_rms,
    argMax(error, (abs(error), error)) AS worst_error,
    avg(within_bound) AS share_within_bound,
    avg(erf((floor(0.0081 * {{$size}}) + 0.5) / ({{$spread}} * {{$size}} * sqrt(2)))) AS expected_share,
    countIf(alarm) AS alarms
{{end}}

{{define "rollups"}}
SELECT site, day, key, argMax({{alias}}.score, mass) AS score, max({{alias}}.members) AS members,
    argMax({{alias}}.uniques, mass) AS uniques, argMax(audited_precision, mass) AS sketch_precision
FROM {{from "rollups"}} AS {{alias}} WHERE {{.}}
GROUP BY site, day, key
{{end}}

{{/* The precision of an hll metric's rollup, or 0 if the key is not audited. Members with no sketch have lost it. */}}
{{define "audit precision"}}if(uniques = 0 AND members > 0, 14, sketch_precision){{end}}

{{define "rollup errors"}}
SELECT site, day, key, exact, approx, {{template "verdict"}}, precision
FROM (
    SELECT site, day, key, members AS exact, uniques AS approx, {{template "audit precision"}} AS precision
    FROM ({{template "rollups" (print . " AND (" alias ".members > 0 OR audited_precision > 0)")}})
)
WHERE precision > 0
{{end}}

{{define "rolled"}}
SELECT metric_id, day, latest.1 AS last_mass, latest.3 AS last_parts, latest.4 AS last_top, latest.5 AS last_ended, latest.6 AS last_rolled_at
FROM (SELECT metric_id, day, max((mass, checked_at, parts, top, ended, rolled_at)) AS latest FROM {{from "rolled"}} GROUP BY metric_id, day)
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
    toUInt8(arrayMax(arrayMap(run -> length(run), splitByChar('0', bin(mask))))) AS longest_streak,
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

{{define "known op"}}NOT throwIf({op:String} NOT IN ('intersection', 'difference', 'union'), 'op is intersection, difference or union'){{end}}
