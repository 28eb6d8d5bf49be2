{{/* The dot is a query of members. A day only gains them. */}}
{{define "figures of members"}}
SELECT site, day, key, toInt64(0) AS score, toUInt64(0) AS uniques, members, toUInt8(0) AS audited_precision, toUInt128(members) AS weight
FROM ({{.}})
{{end}}

{{define "figures of bitmaps"}}{{template "figures of members" (include "integer members" .)}}{{end}}
{{define "figures of packs"}}{{template "figures of members" (include "named members" .)}}{{end}}

{{/* Packed members come too, a row each. */}}
{{define "read merged bitmaps"}}
SELECT toUInt16(day) AS day_number, site, key, if(uuid = {{template "no uuid"}}, name, toString(uuid)) AS member, word, merged_bits AS bits
FROM ({{template "merged" (include "member rows" (include "between these days" .))}})
ORDER BY site, key, member, word
{{template "in bounded memory"}}
{{end}}
