{{define "read merged sketches"}}
SELECT toUInt16(day) AS day_number, site, key, bitmapToArray(merged) AS codes, p
FROM ({{template "sketches" (include "between these days" .)}})
{{end}}

{{/* Packed members come too, a row each. */}}
{{define "read merged bitmaps"}}
SELECT toUInt16(day) AS day_number, site, key, if(uuid = {{template "no uuid"}}, name, toString(uuid)) AS member, word, merged_bits AS bits
FROM ({{template "merged" (include "member rows" (include "between these days" .))}})
ORDER BY site, key, member, word
{{template "in bounded memory"}}
{{end}}
