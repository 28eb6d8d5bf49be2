{{/* A day only gains members. */}}
{{define "figures of bitmaps"}}
SELECT site, day, key, toInt64(0) AS score, toUInt64(0) AS uniques, members, toUInt8(0) AS audited_precision, toUInt128(members) AS weight
FROM ({{template "members" .}})
{{end}}

{{define "read merged bitmaps"}}
SELECT toUInt16(day) AS day_number, site, key, name AS member, word, merged_bits AS bits
FROM ({{template "words" (include "between these days" .)}})
ORDER BY site, key, name, word
{{end}}
