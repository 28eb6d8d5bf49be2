{{/* See sinks/sql/cells.sql. A sealed day keeps the sketches of its totals, but of its keys only the estimates.
In rollup_cells, piece is the precision. */}}

{{/* The sketches of whole days, sealed or not. */}}
{{define "sketches of any day"}}
SELECT day, precision, codes FROM {{from "sketches"}} WHERE {{where . "day is kept"}}
UNION ALL
SELECT day, toUInt8(piece), codes FROM {{from "rollup_cells"}} WHERE {{where . "day is sealed"}} AND combination = 0
{{end}}

{{/* Of a row of rollups that the dot chooses, for one site. The totals of days that schema version 3 sealed have none. */}}
{{define "sketch outlived its day"}}
(key = '' AND day GLOBAL IN (SELECT day FROM {{from "rollup_cells"}} WHERE {{where . "key is the total"}} AND combination = 0))
{{end}}

{{define "asked sketch outlived its day"}}{{template "sketch outlived its day" (where asked "site is asked" "day is asked")}}{{end}}
{{define "only an estimate is left"}}NOT {{template "asked sketch outlived its day"}}{{end}}

{{define "sealed uniques can answer"}}
{{template "any time will do"}} AND {{template "asked sketch outlived its day"}}
OR {{template "whole day serves"}} AND {{template "no rows are joined"}}
{{end}}

{{define "sketches to break down"}}
SELECT {{template "no cell"}}, precision, codes FROM {{from "sketches"}} WHERE {{template "kept days"}}
UNION ALL
SELECT day, key, period, combination, precision, codes FROM {{from "sketch_cells"}} WHERE {{template "kept cells"}}
UNION ALL
SELECT {{template "sealed cell"}}, toUInt8(piece), codes FROM {{from "rollup_cells"}}
WHERE {{template "sealed days"}} AND combination = 0 OR {{template "sealed cells"}}
{{end}}

{{define "estimates to break down"}}
SELECT {{template "no cell"}}, uniques
FROM ({{template "rollups" (where (include "sealed days" .) "only an estimate is left" "no rows are joined")}})
{{end}}

{{define "no sketch"}}bitmapBuild(emptyArrayUInt32()){{end}}

{{/* Each day has a row, so that a window with no event has one too. */}}
{{define "sketches by day"}}
SELECT day, groupBitmapOrState(codes) AS sketch, max(precision) AS bits, max(lost) AS is_lost
FROM (
    SELECT day, precision, codes, 0 AS lost FROM ({{template "sketches of any day" (include "total is in a window" .)}})
    UNION ALL
    SELECT day, 14, {{template "no sketch"}}, 1 FROM ({{template "days without sketches" (include "total is in a window" .)}})
    UNION ALL
    SELECT day, 14, {{template "no sketch"}}, 0 FROM ({{template "each asked day"}})
)
GROUP BY day
{{end}}
