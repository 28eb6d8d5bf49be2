{{/* The dot is a query of member rows. A day's rows of one name, UUID or word become one. */}}
{{define "merged"}}
SELECT site, day, key, name, uuid, word, groupBitOr(bits) AS merged_bits FROM ({{.}}) GROUP BY site, day, key, name, uuid, word
{{end}}

{{define "day is in the month"}}day BETWEEN toStartOfMonth({month:Date}) AND toLastDayOfMonth({month:Date}){{end}}

{{/* The dot is a query of member rows. Each member gets the list of its days, in order, as present. */}}
{{define "days of each member"}}
SELECT name, uuid, word, bit, arraySort(arrayDistinct(arrayFilter((d, b) -> bitTest(b, bit), row_days, row_bits))) AS present
FROM (
    SELECT name, uuid, word, groupArray(day) AS row_days, groupArray(bits) AS row_bits, groupBitOr(bits) AS any_day
    FROM ({{.}})
    GROUP BY name, uuid, word
    {{template "in bounded memory"}}
)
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

{{/* Beside each day's bits of a name, UUID or word, those that no earlier day has. */}}
{{define "arrivals"}}
SELECT name, uuid, word, day, merged_bits AS seen,
    bitAnd(seen, bitNot(
        groupBitOr(seen) OVER (PARTITION BY name, uuid, word ORDER BY day ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    )) AS first_seen
FROM ({{template "merged" (include "member rows" .)}})
{{template "in bounded memory"}}
{{end}}
