{{/* The dot of the first four is a search, and of the rest a deletion; see sql/erase.sql. */}}

{{define "members in bitmaps"}}
SELECT metric_id, day, site, key, if(name = '', toString(word * 64 + arrayJoin(bitPositionsToArray(bits))), name) AS id
FROM {{local .Table}}
WHERE {{template "day is searched" .}} {{if .Hint}}AND (name != '' OR word IN sent_words){{end}}
{{end}}

{{define "members in packs"}}
SELECT metric_id, day, site, key, arrayJoin(arrayConcat(arrayMap(u -> toString(u), uuids), names)) AS id
FROM {{local .Table}}
WHERE {{template "day is searched" .}} {{if .Hint}}AND bucket IN sent_buckets{{end}}
{{end}}

{{define "ids in bitmaps"}}
SELECT id, {{template "as a member"}}, {{template "on its day"}} FROM ({{template "members in bitmaps" .}})
{{end}}

{{define "ids in packs"}}
SELECT id, {{template "as a member"}}, {{template "on its day"}} FROM ({{template "members in packs" .}})
{{end}}

{{define "members are covered"}}{{template "row is covered" .}} AND {{template "revision is among" .Members}}{{end}}

{{/* Only the words that may hold an erased id are taken apart. */}}
{{define "erased bits"}}
arraySum(
    bit -> if({{template "is erased" dict "Text" "toString(word * 64 + bit)" "Of" .}}, bitShiftLeft(toUInt64(1), bit), toUInt64(0)),
    bitPositionsToArray(if({{template "is among" dict "Text" "toString(word)" "Hashes" .Words "Of" .}}, bits, toUInt64(0))))
{{end}}

{{/* A row that would be left empty goes, or its key would stay with no members. */}}
{{define "erase from bitmaps"}}
DELETE WHERE {{template "members are covered" .}}
    AND if(name = '', bits = {{template "erased bits" .}}, {{template "is erased" dict "Text" "name" "Of" .}}),
UPDATE bits = bitAnd(bits, bitNot({{template "erased bits" .}})) WHERE {{template "members are covered" .}} AND name = ''
{{end}}

{{define "pack may hold an erased id"}}
{{template "members are covered" .}} AND {{template "is among" dict "Text" "toString(bucket)" "Hashes" .Buckets "Of" .}}
{{end}}

{{define "is not erased"}}member -> NOT {{template "is erased" dict "Text" "toString(member)" "Of" .}}{{end}}

{{define "erase from packs"}}
DELETE WHERE {{template "pack may hold an erased id" .}} AND length(uuids) + length(names) <= {{len .IDs}}
    AND NOT arrayExists({{template "is not erased" .}}, uuids) AND NOT arrayExists({{template "is not erased" .}}, names),
UPDATE uuids = arrayFilter({{template "is not erased" .}}, uuids), names = arrayFilter({{template "is not erased" .}}, names)
WHERE {{template "pack may hold an erased id" .}}
{{end}}

{{define "ids in bitmap_cells"}}{{template "ids in bitmaps" .}}{{end}}
{{define "ids in pack_cells"}}{{template "ids in packs" .}}{{end}}
{{define "erase from bitmap_cells"}}{{template "erase from bitmaps" .}}{{end}}
{{define "erase from pack_cells"}}{{template "erase from packs" .}}{{end}}
