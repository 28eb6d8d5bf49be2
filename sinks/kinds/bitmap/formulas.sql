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

{{/* The parameter member as a number if it is a canonical decimal, and else 0. */}}
{{define "member's number"}}if(toString(toUInt64OrZero({member:String})) = {member:String}, toUInt64OrZero({member:String}), 0){{end}}

{{define "word holds the member"}}
(name = if(toString({{template "member's number"}}) = {member:String}, '', {member:String})
    AND word = intDiv({{template "member's number"}}, 64))
{{end}}

{{define "day is in the month"}}day BETWEEN toStartOfMonth({month:Date}) AND toLastDayOfMonth({month:Date}){{end}}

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
        FROM ({{template "words" (where . "site is asked" "day is in the month")}})
        GROUP BY name, word
    )
    ARRAY JOIN bitPositionsToArray(any_day) AS bit
)
{{end}}

{{/* Beside each word, the bits that no earlier day has. */}}
{{define "arrivals"}}
SELECT name, word, day, merged_bits AS seen,
    bitAnd(seen, bitNot(
        groupBitOr(seen) OVER (PARTITION BY name, word ORDER BY day ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    )) AS first_seen
FROM ({{template "words" .}})
{{end}}
