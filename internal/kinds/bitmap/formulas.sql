{{/* The dot is a query of member rows. A day's rows of one name, UUID or word become one. */}}
{{define "merged"}}
SELECT {{template "in one spelling" "site"}} AS site, day, {{template "in one spelling" "key"}} AS key, name, uuid, word,
    groupBitOr(bits) AS merged_bits
FROM ({{.}}) GROUP BY site, day, key, name, uuid, word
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

{{/*
The guards of a view that compares the members of some Rows, sealed or not. See sinks/sql/guards.sql and ../hll/ids.sql,
which explain the other names that the dot may have.
*/}}
{{define "members are whole"}}{{template "no sealed day is left out" .}} AND {{template "ids can be matched" .}}{{end}}

{{define "bit of the day"}}bitShiftLeft(toUInt32(1), toDayOfMonth({{.}}) - 1){{end}}

{{/*
Bit d-1 of a member's mask is day d of the month. Rows chooses a key, and Metric, if given, replaces the view's parameter.
A UUID needs no list of days, and is grouped far faster on its own.
*/}}
{{define "month"}}
{{$rows := where .Rows "site is asked" "day is in the month"}}
{{$members := include "member rows" (where $rows "day is kept")}}
SELECT
    {{template "member"}} AS member,
    bitCount(mask) AS days,
    toUInt8(bitPositionsToArray(mask)[1] + 1) AS first_day,
    toUInt8(arrayMax(arrayMap(run -> length(run), splitByChar('0', bin(mask))))) AS longest_streak,
    toBool(days = toDayOfMonth(toLastDayOfMonth({month:Date}))) AS full_month
FROM (
    SELECT name, uuid, word, bit, toUInt32(arraySum(arrayMap(d -> {{template "bit of the day" "d"}}, present))) AS mask
    FROM ({{template "days of each member" (printf "SELECT * FROM (%s) WHERE uuid = %s" $members (include "no uuid" .))}})
    UNION ALL
    SELECT '', uuid, 0, 0, mask
    FROM (
        SELECT uuid, groupBitOr({{template "bit of the day" "day"}}) AS mask
        FROM ({{$members}}) WHERE uuid != {{template "no uuid"}} GROUP BY uuid
        {{template "in bounded memory"}}
    )
)
WHERE {{template "members are whole" dict "Rows" $rows "Metric" .Metric
    "Remedy" "ask for a later month, or give the view member_streaks the days that are whole"}}
{{end}}

{{/*
For each name, UUID or word, three lists: its days in order, each day's bits, and those of them that no earlier day has.
The lists start at the parameter from. Of the days before it only the union matters, which takes far less.
*/}}
{{define "arrivals"}}
WITH
    arraySort(arrayMap(d -> toInt32(d), row_days)) AS sorted_days,
    arraySplit((b, step) -> step != 0, arraySort((b, d) -> d, row_bits, row_days), arrayDifference(sorted_days)) AS bits_by_day,
    arrayReduceInRanges('groupBitOr', arrayMap(i -> (1, toUInt32(i - 1)), arrayEnumerate(all_seen)), all_seen) AS earlier
SELECT arrayCompact(sorted_days) AS all_days, arrayMap(run -> arrayReduce('groupBitOr', run), bits_by_day) AS all_seen,
    arrayMap((now, before) -> bitAnd(now, bitNot(bitOr(before, known))), all_seen, earlier) AS all_first_seen
FROM (
    SELECT groupArrayIf(day, day >= {from:Date}) AS row_days, groupArrayIf(bits, day >= {from:Date}) AS row_bits,
        groupBitOrIf(bits, day < {from:Date}) AS known
    FROM ({{template "member rows" .}})
    GROUP BY name, uuid, word
    HAVING notEmpty(row_days)
    {{template "in bounded memory"}}
)
{{end}}

{{define "day is not before since"}}day >= {since:Date}{{end}}
{{define "day is not after those asked"}}day <= {to:Date}{{end}}
{{define "day is not after the last return"}}toInt32(day) <= toInt32({to:Date}) + arrayMax({after:Array(UInt16)}){{end}}

{{/* In these two, Rows chooses a key, with the days on which a member must not have been seen to be new. Remedy is for the guards. */}}
{{define "growth"}}
{{$rows := where .Rows "day is not after those asked"}}
SELECT toDate(toUInt16(start)) AS day, sum(bitCount(seen)) AS members, sum(bitCount(first_seen)) AS new,
    toUInt64(members - new) AS returning
FROM ({{template "arrivals" (where $rows "day is kept")}})
ARRAY JOIN all_days AS start, all_seen AS seen, all_first_seen AS first_seen
WHERE start >= toInt32({from:Date}) AND {{template "members are whole" dict "Rows" $rows "Remedy" .Remedy}}
GROUP BY start
{{template "in bounded memory"}}
{{end}}

{{/* A day that is not in the list has the index 0, at which a list gives 0. A return that could not be recognised has no row. */}}
{{define "returns"}}
{{$rows := where .Rows "day is not after the last return" "day is kept"}}
SELECT toDate(toUInt16(start)) AS day, n AS after_days, sum(bitCount(arrived)) AS new,
    sum(bitCount(bitAnd(arrived, back))) AS new_retained,
    sum(bitCount(present)) AS active, sum(bitCount(bitAnd(present, back))) AS active_retained
FROM (
    SELECT start, present, arrived, arrayJoin(arrayDistinct({after:Array(UInt16)})) AS n, all_seen[indexOf(all_days, start + n)] AS back
    FROM ({{template "arrivals" $rows}})
    ARRAY JOIN all_days AS start, all_seen AS present, all_first_seen AS arrived
    WHERE start BETWEEN toInt32({from:Date}) AND toInt32({to:Date})
        AND {{template "members are whole" dict "Rows" (where .Rows "day is not after those asked") "Remedy" .Remedy}}
)
GROUP BY start, n
HAVING NOT has({{template "days with other ids" $rows}}, start + n)
{{template "in bounded memory"}}
{{end}}

{{/* The dot is a query of members. A day only gains them. */}}
{{define "figures of members"}}
SELECT site, day, key, members, toUInt128(members) AS weight
FROM ({{.}})
{{end}}
