{{/*
How members are stored, and read back as one relation. Integers are bits of words in bitmaps, and other members are in packs.
Schema version 3 gave each of those a row of bitmaps, and one member may be in both tables, so readers group them together.
*/}}

{{define "no uuid"}}toUUID('00000000-0000-0000-0000-000000000000'){{end}}

{{/* The dot is some text. It is a UUID only if that gives the text back. */}}
{{define "uuid of" -}}
if(length({{.}}) = 36 AND toString(toUUIDOrZero({{.}})) = {{.}}, toUUIDOrZero({{.}}), {{template "no uuid"}})
{{- end}}

{{/* The dot is a UUID. Given a FixedString, ClickHouse 24.8 and 25.8 would answer every row with the CRC-32 of the first. */}}
{{define "crc of uuid"}}CRC32(substring(UUIDToNum({{.}}), 1, 16)){{end}}

{{/* Of the columns uuid and name. The package ids computes the same. */}}
{{define "bucket"}}toUInt16(if(name = '', {{template "crc of uuid" "uuid"}}, CRC32(name)) % 1024){{end}}
{{define "pack is sorted"}}bucket < 1024{{end}}
{{define "pack is not sorted"}}bucket = 1024{{end}}
{{define "word is of integers"}}name = ''{{end}}
{{define "word is of a name"}}name != ''{{end}}

{{/*
Rows of site, day, key, name, uuid, word and bits, with repeats. A member is a name, a UUID, or else a bit of a word.
Words and Packs are the conditions for the two tables. For those of cells, Bitmaps and Packed name them, and Place has more columns.
The names of a respelled revision come tidy, and so may turn into UUIDs or integers. AsStored prevents that, for a day's own count.
*/}}
{{define "rows from"}}
{{$place := or .Place "site, day, key"}}
{{$packs := from (or .Packed "packs")}}
WITH text != stored_name AND toString(toUInt64OrZero(text)) = text AS is_number
SELECT {{$place}}, if(uuid = {{template "no uuid"}} AND NOT is_number, text, '') AS name, {{template "uuid of" "text"}} AS uuid,
    if(is_number, intDiv(toUInt64OrZero(text), 64), stored_word) AS word,
    if(is_number, bitShiftLeft(toUInt64(1), toUInt64OrZero(text) % 64), stored_bits) AS bits
FROM (
    SELECT {{$place}}, stored_name, stored_word, stored_bits,
        {{if .AsStored}}stored_name{{else}}{{template "member as it is read" "stored_name"}}{{end}} AS text
    FROM (
        SELECT metric_id, {{$place}}, name AS stored_name, word AS stored_word, bits AS stored_bits
        FROM {{from (or .Bitmaps "bitmaps")}} WHERE {{.Words}}
        UNION ALL
        SELECT metric_id, {{$place}}, arrayJoin(names), toUInt64(0), toUInt64(1) FROM {{$packs}} WHERE {{.Packs}}
    )
)
UNION ALL
SELECT {{$place}}, '', arrayJoin(uuids), toUInt64(0), toUInt64(1) FROM {{$packs}} WHERE {{.Packs}}
{{end}}

{{define "member as it is read"}}if({{template "revision is respelled"}} AND {{.}} != '', {{template "respelled" .}}, {{.}}){{end}}

{{define "member rows"}}{{template "rows from" dict "Words" . "Packs" .}}{{end}}

{{/* The same, but few besides those of the parameter member, if that is not empty. */}}
{{define "rows near the member"}}
{{template "rows from" dict "Words" (where . "word may hold the member") "Packs" (where . "pack may hold the member")}}
{{end}}

{{/*
These two look for the parameter member as it is given, tidy, and as a UUID in capitals. Constants cost far less than subqueries would,
and ClickHouse drops the comparisons that they rule out.
*/}}
{{define "word has a spelling"}}
word IN (0, intDiv(toUInt64OrZero({{template "respelled" "{member:String}"}} AS tidy), 64))
AND name IN ('', {member:String}, tidy, upper(tidy))
{{end}}

{{define "pack has a spelling"}}
bucket IN (1024, CRC32({{template "respelled" "{member:String}"}} AS tidy) % 1024, CRC32({member:String}) % 1024,
    CRC32(upper(tidy)) % 1024, {{template "crc of uuid" "toUUIDOrZero(tidy)"}} % 1024)
AND (has(names, tidy) OR {member:String} != tidy AND has(names, {member:String})
    OR length(tidy) = 36 AND (has(uuids, toUUIDOrZero(tidy)) OR has(names, upper(tidy))))
{{end}}

{{/* Then any name may be the member's. */}}
{{define "revision has untidy members"}}metric_id IN {{template "ids with untidy members"}}{{end}}

{{define "word may hold the member"}}
(NOT ({{template "a member is asked"}}) OR {{template "revision has untidy members"}} AND name != '' OR {{template "word has a spelling"}})
{{end}}

{{define "pack may hold the member"}}
(NOT ({{template "a member is asked"}}) OR {{template "revision has untidy members"}} AND notEmpty(names)
    OR {{template "pack has a spelling"}})
{{end}}

{{/* The member that a bit of a row stands for. */}}
{{define "member"}}multiIf(name != '', name, uuid != {{template "no uuid"}}, toString(uuid), toString(word * 64 + bit)){{end}}

{{/* This ends a query that groups or sorts by member. Past these sizes it goes on through temporary files. Each thread has its own buffers. */}}
{{define "in bounded memory"}}
SETTINGS max_bytes_before_external_group_by = 64000000, max_bytes_before_external_sort = 64000000,
    max_block_size = 8192, max_threads = 2
{{- if hasRatios}}, max_bytes_ratio_before_external_group_by = 0, max_bytes_ratio_before_external_sort = 0{{end}}
{{end}}

{{define "integer members"}}
SELECT site, day, key, sum(bitCount(merged_bits)) AS members
FROM (
    SELECT site, day, key, groupBitOr(bits) AS merged_bits
    FROM {{from "bitmaps"}} WHERE {{where . "word is of integers"}}
    GROUP BY site, day, key, word
)
GROUP BY site, day, key
{{end}}

{{/* Buckets share no member, so their counts add up. Sorted packs stay whole, which is many times faster than a row for each member. */}}
{{define "named members"}}
SELECT site, day, key, sum(in_bucket) AS members
FROM (
    SELECT site, day, key, toUInt64(arrayUniq(groupArrayArray(uuids)) + arrayUniq(groupArrayArray(names))) AS in_bucket
    FROM (
        SELECT site, day, key, bucket, uuids, names FROM {{from "packs"}} WHERE {{where . "pack is sorted"}}
        UNION ALL
        SELECT site, day, key, {{template "bucket"}}, if(name = '', [uuid], []), if(name = '', [], [name])
        FROM ({{template "rows from" dict "Words" (where . "word is of a name") "Packs" (where . "pack is not sorted")
            "AsStored" true}})
    )
    GROUP BY site, day, key, bucket
    {{template "in bounded memory"}}
)
GROUP BY site, day, key
{{end}}

{{define "members"}}
SELECT site, day, key, sum(part) AS members
FROM (
    SELECT site, day, key, members AS part FROM ({{template "integer members" .}})
    UNION ALL
    SELECT site, day, key, members FROM ({{template "named members" .}})
)
GROUP BY site, day, key
{{end}}
