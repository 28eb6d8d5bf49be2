{{/* See sinks/sql/sent.sql. The two scalar subqueries here give only a number. */}}

{{define "sent: a member is asked"}}assumeNotNull((SELECT countIf(sent != '') FROM {member:Sent})) > 0{{end}}
{{define "sent: is the asked member"}}{{.}} IN {member:Sent}{{end}}

{{define "sent: word has a spelling"}}
name IN (SELECT arrayJoin(['', sent]) FROM {member:Sent})
AND word IN (SELECT arrayJoin([0, intDiv(toUInt64OrZero(sent), 64)]) FROM {member:Sent})
{{end}}

{{define "sent: pack has a spelling"}}
{{$uuid := include "uuid of" "sent"}}
bucket IN (SELECT toUInt16(arrayJoin([1024, CRC32(sent) % 1024, {{template "crc of uuid" $uuid}} % 1024])) FROM {member:Sent})
AND (arrayExists(u -> u IN (SELECT {{$uuid}} FROM {member:Sent}), uuids) OR arrayExists(n -> n IN {member:Sent}, names))
{{end}}

{{define "sent: operands"}}arrayZip({days:Array(Date)}, groupArray(sent)){{end}}
{{define "day and key are among" -}}
(day, {{template "in one spelling" "key"}}) IN (SELECT untuple(arrayJoin({{.}})) FROM {keys:Sent})
{{- end}}
{{define "sent: day and key are an operand"}}{{template "day and key are among" (include "operands" .)}}{{end}}

{{define "sent: day and key are the first operand"}}
{{template "day and key are among" (printf "arraySlice(%s, 1, 1)" (include "operands" .))}}
{{end}}

{{define "sent: day and key are a later operand"}}
{{template "day and key are among" (printf "arrayPopFront(%s)" (include "operands" .))}}
{{end}}

{{define "sent: number of operands"}}assumeNotNull((SELECT length(arrayDistinct({{template "operands"}})) FROM {keys:Sent})){{end}}

{{/* These two find the days of many members at once, as a row of lists. The package query picks out each member's. */}}
{{define "days are looked up"}}{{where (include "row is looked up" .) "key is asked" "day is asked"}}{{end}}

{{define "name is looked up"}}{{template "either spelling" dict "Names" "id" "Column" . "Test" "IN {names:Sent}"}}{{end}}

{{define "lookup: words"}}
SELECT {{template "version of the registry"}}, groupArray(metric_id) AS found_ids, groupArray(toUInt16(day)) AS found_days,
    groupArray(name) AS found_members, groupArray(word) AS found_words, groupArray(bits) AS found_bits
FROM {{from "bitmaps"}} WHERE {{template "days are looked up"}} AND {{template "name is looked up" "name"}} AND word IN {words:Sent}
{{end}}

{{define "lookup: packs"}}
SELECT {{template "version of the registry"}}, groupArray(metric_id) AS found_ids, groupArray(toUInt16(day)) AS found_days,
    groupArray(member) AS found_members
FROM {{from "packs"}}
ARRAY JOIN arrayConcat(
    arrayMap(u -> toString(u), arrayFilter(u -> u IN {uuids:Sent}, uuids)),
    arrayFilter(n -> {{template "name is looked up" "n"}}, names)) AS member
WHERE {{template "days are looked up"}} AND (bucket IN {buckets:Sent}{{if untidy "id"}} OR {{template "revision is respelled"}}{{end}})
{{end}}
