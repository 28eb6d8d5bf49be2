{{/* The dot is a query of member rows. A day's rows of one name, UUID or word become one. */}}
{{define "merged"}}
SELECT site, day, key, name, uuid, word, groupBitOr(bits) AS merged_bits FROM ({{.}}) GROUP BY site, day, key, name, uuid, word
{{end}}

{{define "day is in the month"}}day BETWEEN toStartOfMonth({month:Date}) AND toLastDayOfMonth({month:Date}){{end}}

{{/* The dot is a query of member rows. Those of one name, UUID or word become one, with lists of their days and bits. */}}
{{define "gathered"}}
SELECT name, uuid, word, groupArray(day) AS row_days, groupArray(bits) AS row_bits, groupBitOr(bits) AS any_day
FROM ({{.}})
GROUP BY name, uuid, word
{{template "in bounded memory"}}
{{end}}

{{/* The dot is a query of member rows. Each member gets the list of its days, in order, as present. */}}
{{define "days of each member"}}
SELECT name, uuid, word, bit, arrayCompact(arraySort(arrayFilter((d, b) -> bitTest(b, bit), row_days, row_bits))) AS present
FROM ({{template "gathered" .}})
ARRAY JOIN bitPositionsToArray(any_day) AS bit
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
    SELECT name, uuid, word, bit, toUInt32(arraySum(arrayMap(d -> bitShiftLeft(toUInt32(1), toDayOfMonth(d) - 1), present))) AS mask
    FROM ({{template "days of each member" (include "member rows" (where . "site is asked" "day is in the month"))}})
)
{{end}}

{{/* For each name, UUID or word, three lists: its days in order, each day's bits, and those of them that no earlier day has. */}}
{{define "arrivals"}}
WITH
    arraySort(arrayMap(d -> toInt32(d), row_days)) AS sorted_days,
    arraySplit((b, step) -> step != 0, arraySort((b, d) -> d, row_bits, row_days), arrayDifference(sorted_days)) AS bits_by_day,
    arrayReduceInRanges('groupBitOr', arrayMap(i -> (1, toUInt32(i - 1)), arrayEnumerate(all_seen)), all_seen) AS earlier
SELECT arrayCompact(sorted_days) AS all_days, arrayMap(run -> arrayReduce('groupBitOr', run), bits_by_day) AS all_seen,
    arrayMap((now, before) -> bitAnd(now, bitNot(before)), all_seen, earlier) AS all_first_seen
FROM ({{template "gathered" (include "member rows" .)}})
{{end}}

{{define "figure in bitmaps"}}members{{end}}
{{define "figure in packs"}}members{{end}}
