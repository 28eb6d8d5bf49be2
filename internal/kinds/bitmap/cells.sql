{{/* See sinks/sql/cells.sql. */}}

{{define "cell members"}}
{{template "rows from" dict "Words" . "Packs" . "Bitmaps" "bitmap_cells" "Packed" "pack_cells"
    "Place" "site, day, key, period, combination"}}
{{end}}

{{define "members to break down"}}
SELECT {{template "no cell"}}, name, uuid, word, bits FROM ({{template "member rows" (include "kept days" .)}})
UNION ALL
SELECT day, key, period, combination, name, uuid, word, bits FROM ({{template "cell members" (include "kept cells" .)}})
{{end}}

{{define "counts to break down"}}
SELECT {{template "no cell"}}, toInt32(0) AS piece, toInt64(members) AS total
FROM ({{template "rollups" (where (include "sealed days" .) "no rows are joined")}})
UNION ALL
SELECT day, key, period, combination, piece, total
FROM ({{template "sealed totals" (where (include "sealed cells" .) "no rows are joined")}})
{{end}}

{{define "number of asked dimensions"}}
arrayCount(name -> has({{template "all names"}}, name), {{template "dimensions of the revision"}})
{{end}}

{{/* See "roll up cells of bitmap" for the choices of dimensions that have a count. */}}
{{define "sealed counts can answer"}}
{{template "no rows are joined"}} AND {{template "any time will do"}}
AND ({{template "number of asked dimensions"}} <= 2
    OR {{template "number of asked dimensions"}} = length({{template "dimensions of the revision"}}))
{{end}}

{{/*
A window counts a member by the last of their days in it. So a day's members are told apart by how soon they are back,
and count in the windows that end before that. Each day has a row, so that a window with no event has one too.
*/}}
{{define "members by return"}}
SELECT visit.1 AS day, visit.2 AS back_after, count() AS members, 0 AS lost
FROM ({{template "days of each member" (include "member rows" (where (include "total is in a window" .) "day is kept"))}})
ARRAY JOIN arrayMap((d, next) -> (d, least(toInt32(next) - toInt32(d), arrayMax({windows:Array(UInt16)}))),
    present, arrayPushBack(arrayPopFront(present), toDate('2149-06-06'))) AS visit
GROUP BY day, back_after
UNION ALL
SELECT day, 0, 0, 1 FROM {{from "rollups"}} WHERE {{where (include "total is in a window" .) "day is sealed"}}
UNION ALL
SELECT day, 0, 0, 0 FROM ({{template "each asked day"}})
{{end}}
