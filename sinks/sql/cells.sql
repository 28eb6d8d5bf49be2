{{/*
A metric with dimensions or periods has the same rows as any other, and besides them a row for each cell. The package cell explains
the two periods that are no time. The formulas here serve the breakdown_ views, which have the parameters by and filter.
*/}}

{{define "no period"}}toInt32(-2147483647){{end}}

{{/* This chooses the fewest cells that cover a day once: for a total those with the periods merged, and for a key all. */}}
{{define "cell needs no time"}}(key != '' OR period <= {{template "no period"}}){{end}}

{{/*
What a breakdown asks for. A filter is NAME=VALUE, and those of one name are alternatives.
These are no WITH clause, as ClickHouse 24.8 would not let a subquery read it.
*/}}
{{define "words"}}['key', 'day', 'week', 'month', 'time', 'since', 'until']{{end}}
{{define "filtered names"}}arrayMap(f -> splitByChar('=', f)[1], {{template "filter's outline"}}){{end}}
{{define "all names"}}arrayConcat({by:Array(String)}, {{template "filtered names"}}){{end}}
{{define "filtered keys"}}{{template "values of" dict "Name" "key" "In" "{filter:Array(String)}"}}{{end}}
{{define "asked keys"}}if(empty({{template "filtered keys"}}), [''], {{template "filtered keys"}}){{end}}
{{define "every key is asked"}}(has({by:Array(String)}, 'key') AND NOT has({{template "filtered names"}}, 'key')){{end}}
{{define "a key is asked"}}has({{template "all names"}}, 'key'){{end}}
{{define "time is asked"}}hasAny({{template "all names"}}, ['time', 'since', 'until']){{end}}
{{define "any time will do"}}NOT hasAny({{template "filtered names"}}, ['since', 'until']){{end}}
{{define "cells are asked"}}(NOT hasAll(['key', 'day', 'week', 'month'], {{template "all names"}})){{end}}

{{/* The filter is read only through these three, which sql/sent.sql replaces. Of the outline, read only the names and the times. */}}
{{define "filter's outline"}}{filter:Array(String)}{{end}}
{{define "each asked key"}}SELECT arrayJoin({{template "asked keys"}}) AS asked_key{{end}}
{{define "filter has"}}has({filter:Array(String)}, {{.}}){{end}}

{{define "values of"}}arrayMap(f -> substring(f, {{len .Name}} + 2), arrayFilter(f -> startsWith(f, '{{.Name}}='), {{.In}})){{end}}

{{/* The dot is since or until. */}}
{{define "seconds of"}}
arrayMap(t -> toInt64(parseDateTimeBestEffort(t, 'UTC')), {{template "values of" dict "Name" . "In" (include "filter's outline" .)}})
{{end}}

{{define "period is asked"}}
period >= arrayMax(arrayPushBack(arrayMap(s -> toInt32(intDiv(s + 59, 60)), {{template "seconds of" "since"}}),
    if({{template "any time will do"}}, {{template "no period"}}, -1440)))
AND period <= arrayMin(arrayPushBack(arrayMap(s -> toInt32(intDiv(s, 60)), {{template "seconds of" "until"}}), 2147483647))
{{end}}

{{define "request is known"}}
NOT throwIf(
    NOT hasAll(arrayConcat(['key', 'day', 'week', 'month', 'time'], {{template "dimensions of the metric"}}), {by:Array(String)})
        OR NOT hasAll(arrayConcat(['key', 'since', 'until'], {{template "dimensions of the metric"}}), {{template "filtered names"}})
        OR arrayExists(f -> position(f, '=') = 0, {{template "filter's outline"}}),
    'by takes key, day, week, month, time and the dimensions of the metric; filter takes NAME=VALUE for key, since, until and those')
{{end}}

{{/* A list that is no literal reaches the index only through a subquery. */}}
{{define "row is in the breakdown"}}
{{where asked "site is asked" "day is asked"}}
AND ({{template "every key is asked"}} AND key != ''
    OR NOT {{template "every key is asked"}} AND {{template "key passes" (printf "IN (%s)" (include "each asked key" .))}})
{{end}}

{{/* The days of a revision with no cells have '' for every dimension, and for the time. */}}
{{define "whole day serves"}}
{{template "any time will do"}} AND NOT ({{template "cells are asked"}} AND {{template "revision has cells"}})
{{end}}

{{/* These four choose a breakdown's rows from a table of whole days, from one of cells, and from the rollups of each. */}}
{{define "kept days"}}{{where (include "row is in the breakdown" .) "day is kept" "whole day serves"}}{{end}}

{{define "kept cells"}}
{{where (include "row is in the breakdown" .) "day is kept" "cells are asked"}}
AND ({{template "every key is asked"}} OR cityHash64(key) IN (SELECT cityHash64(asked_key) FROM ({{template "each asked key"}}))
    {{- if untidy "key"}} OR {{template "revision is respelled"}}{{end}})
AND ({{template "time is asked"}} AND {{template "period is asked"}}
    OR NOT {{template "time is asked"}} AND {{template "cell needs no time"}}
        AND ({{template "a key is asked"}} OR period <= {{template "no period"}}))
{{end}}

{{define "sealed days"}}{{where (include "row is in the breakdown" .) "day is sealed" "whole day serves"}}{{end}}

{{define "sealed cells"}}
{{where (include "row is in the breakdown" .) "day is sealed" "cells are asked" "any time will do"}} AND combination != 0
{{end}}

{{/* A day's hours are within two days of its date, whatever its zone and the hour at which it starts. */}}
{{define "day may have an asked time"}}
arrayAll(s -> intDiv(s, 86400) <= toInt32(day) + 2, {{template "seconds of" "since"}})
AND arrayAll(s -> intDiv(s, 86400) >= toInt32(day) - 2, {{template "seconds of" "until"}})
{{end}}

{{/* A breakdown's guard; see guards.sql. The dot is true of a row of rollups if what its day keeps once sealed can answer. */}}
{{define "sealed days can answer"}}
{{template "no sealed day is left out" dict
    "Rows" (printf "%s AND NOT (%s)" (where (include "row is in the breakdown" .) "day may have an asked time") .)
    "Remedy" "ask for no earlier day, or see Past retention in docs/breakdowns.md for what those can answer"}}
{{end}}

{{/* The first columns of a row that is of a whole day, and of one that is of a sealed day's combination. */}}
{{define "no cell"}}day, key, {{template "no period"}} AS period, toUInt64(0) AS combination{{end}}
{{define "sealed cell"}}day, key, {{template "no period"}} AS period, combination{{end}}

{{/* Distinct counts that are only numbers serve a breakdown only if none of its rows would join two of them. */}}
{{define "no rows are joined"}}
({from:Date} = {to:Date} OR has({by:Array(String)}, 'day'))
AND arrayAll(name -> has({by:Array(String)}, name) OR countEqual({{template "filtered names"}}, name) = 1,
    {{template "filtered names"}})
{{end}}

{{/* A combination's rows differ only after an erasure. The most erased one counts. */}}
{{define "labels"}}
SELECT day, combination, any(dimensions) AS names, argMax(texts, countEqual(texts, '(erased)')) AS values
FROM {{from "labels"}} WHERE {{.}} GROUP BY day, combination
{{end}}

{{/*
The combinations that pass the filter, with their values for by. Bit i of asked_dimensions says that the ith is named.
A cell whose labels are not stored yet is left out, like any row of a flush that is under way.
*/}}
{{define "asked labels"}}
SELECT combination, arrayMap(name -> values[indexOf(names, name)], {by:Array(String)}) AS chosen,
    toInt32(arraySum(arrayMap((name, i) -> has({{template "all names"}}, name) * exp2(i - 1),
        names, arrayEnumerate(names)))) AS asked_dimensions
FROM (
    SELECT combination, names, {{if untidy "value"}}arrayMap(v -> {{template "respelled" "v"}}, values) AS {{end}}values
    FROM ({{template "labels" (where asked "day is asked")}} HAVING {{template "cells are asked"}})
    UNION ALL
    SELECT toUInt64(0), emptyArrayString(), emptyArrayString()
)
WHERE {{template "request is known"}}
    AND arrayAll(name -> has({{template "words"}}, name) OR {{template "filter has" "concat(name, '=', values[indexOf(names, name)])"}},
        {{template "filtered names"}})
{{end}}

{{/* The columns by which a breakdown groups. */}}
{{define "group"}}group_key, group_day, group_period, chosen{{end}}

{{/* Rows is a query of day, key, period, combination and some Columns. This gives those Columns, with the row's group. */}}
{{define "in groups"}}
SELECT if(has({by:Array(String)}, 'key'), {{template "in one spelling" "key"}}, '') AS group_key,
    toDate(toUInt16(greatest(
        toUInt16(day) * has({by:Array(String)}, 'day'),
        toUInt16(toMonday(day)) * has({by:Array(String)}, 'week'),
        toUInt16(toStartOfMonth(day)) * has({by:Array(String)}, 'month')))) AS group_day,
    if(has({by:Array(String)}, 'time'), period, {{template "no period"}}) AS group_period,
    chosen, {{.Columns}}
FROM ({{.Rows}}) AS {{alias}} JOIN ({{template "asked labels"}}) AS asked_labels USING combination
{{end}}

{{/* A group as the text for each name of by. */}}
{{define "group's labels"}}
arrayMap((name, value) -> multiIf(
    name = 'key', group_key,
    name = 'day', toString(group_day),
    name = 'week', concat(toString(toISOYear(group_day)), '-W', leftPad(toString(toISOWeek(group_day)), 2, '0')),
    name = 'month', substring(toString(group_day), 1, 7),
    name = 'time' AND group_period != {{template "no period"}},
        formatDateTime(toDateTime64(toInt64(greatest(group_period, -1440)) * 60, 0, 'UTC'), '%FT%TZ'),
    value), {by:Array(String)}, chosen) AS labels
{{end}}

{{/* The running totals that a sealed day has left. */}}
{{define "sealed totals"}}
SELECT {{template "sealed cell"}}, piece, argMax(score, mass) AS total, argMax(sum, mass) AS total_sum
FROM {{from "rollup_cells"}} WHERE {{.}} GROUP BY day, key, combination, piece
{{end}}

{{/* The rest serve the active_ views, whose parameter windows has numbers of days. */}}
{{define "day is in a window"}}
day <= {to:Date} AND day >= toDate(toUInt16(greatest(0, toInt32({from:Date}) + 1 - arrayMax({windows:Array(UInt16)}))))
{{end}}

{{define "total is in a window"}}{{where asked "site is asked" "key is the total" "day is in a window"}}{{end}}

{{define "each asked day"}}SELECT toDate(toUInt16(arrayJoin(range(toUInt32(toUInt16({from:Date})), toUInt16({to:Date}) + 1)))) AS day{{end}}

{{define "days without sketches"}}
SELECT DISTINCT site, day FROM {{from "rollups"}} WHERE {{where . "day is sealed" "key is the total"}}
EXCEPT
SELECT site, day FROM {{from "rollup_cells"}} WHERE {{where . "day is sealed" "key is the total"}} AND combination = 0
{{end}}

{{/* The dot is a query with the column day. This repeats each row for the windows that hold it, by their width and their last_day. */}}
{{define "in each window"}}
SELECT *, toInt32(day) + ahead AS last_day
FROM (SELECT *, arrayJoin(range(width)) AS ahead FROM (SELECT *, arrayJoin(arrayDistinct({windows:Array(UInt16)})) AS width FROM ({{.}})))
WHERE last_day BETWEEN toInt32({from:Date}) AND toInt32({to:Date})
{{end}}
