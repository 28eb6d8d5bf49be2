{{/*
A sweep first finds the ids that a table holds, and then deletes them. It deals with the keys of any table that has days.
A table that holds ids elsewhere, or has no days, says so in its description, under IDs.

ClickHouse logs each statement, so none has an id, or a hash that a guess could be tried against. Each server searches its own tables,
as one that asked the others would write the secret's keys into its questions.
*/}}

{{/* The dot is some text. The key comes beside the statement. */}}
{{define "keyed hash"}}sipHash64Keyed((assumeNotNull((SELECT k0 FROM sent_key)), assumeNotNull((SELECT k1 FROM sent_key))), {{.}}){{end}}

{{/* The dot of the next few is a search. */}}
{{define "day is searched"}}{{if .AllDays}}1{{else}}toUInt16(day) IN {{list .Days}}::Array(UInt16){{end}}{{end}}

{{/*
A search gives id; owner, which is a revision; role, as the package metric numbers it; and what the row tells of its events.
A row of labels has a combination in place of a site.
*/}}
{{define "as a key"}}metric_id AS owner, toUInt8(0) AS role, site AS row_site, toUInt64(0) AS row_combination{{end}}
{{define "as a member"}}metric_id AS owner, toUInt8(1) AS role, site AS row_site, toUInt64(0) AS row_combination{{end}}
{{define "in its role"}}metric_id AS owner, toUInt8(found_role) AS role, site AS row_site, toUInt64(0) AS row_combination{{end}}

{{define "on its day"}}
toUInt64(0) AS row_source, toInt32(0) AS row_partition, toUInt16(day) AS row_day, toInt64(-1) AS row_position, toInt64(0) AS row_micros
{{end}}

{{define "as a total"}}
source_id AS row_source, partition AS row_partition, toUInt16(day) AS row_day, since AS row_position, toInt64(0) AS row_micros
{{end}}

{{define "stored names"}}
{{if .Table.Daily}}
SELECT key AS id, {{template "as a key"}},
    {{if .Table.HasTotals}}{{template "as a total"}}{{else}}{{template "on its day"}}{{end}}
FROM {{local .Table.Name}} WHERE {{template "day is searched" .}}
{{with .Table.IDs.Members}}
UNION ALL
SELECT id, {{template "as a member"}}, {{template "on its day"}} FROM ({{expand . $}})
{{end}}
{{if .Table.IDs.Find}}UNION ALL{{end}}
{{end}}
{{expand .Table.IDs.Find .}}
{{end}}

{{/* The dot is a search of each table. */}}
{{define "count untidy names"}}
SELECT found.1 AS sort, uniq(found.2), toBool(max(NOT {{template "is a UUID in capitals" "found.2"}}))
FROM (
    {{range $i, $search := .}}{{if $i}} UNION ALL {{end}}
    SELECT id, role, row_site FROM ({{template "stored names" $search}}) WHERE owner IN {{list .Untidy}}::Array(UInt64)
    {{end}}
)
ARRAY JOIN [('site', row_site), (multiIf(role = 0, 'key', role < 4, 'id', 'value'), id)] AS found
WHERE {{template "respelled" "found.2"}} != found.2
GROUP BY sort
{{end}}

{{/* Ids that are known need no hashing, and reach the primary keys. */}}
{{define "find erased ids"}}
SELECT id, owner, role, row_site, row_combination, row_source, row_partition, groupUniqArray(row_day), min(row_position), min(row_micros)
FROM ({{template "stored names" .}})
WHERE {{if .Hint}}id IN sent_names{{else}}{{template "keyed hash" "id"}} IN sent_hashes{{end}}
{{with .Untidy}}OR owner IN {{list .}}::Array(UInt64) AND {{template "keyed hash" (include "respelled" "id")}} IN sent_hashes{{end}}
GROUP BY id, owner, role, row_site, row_combination, row_source, row_partition
{{end}}

{{define "list the sites of combinations"}}
{{range $i, $table := concat cellTables (words "rollup_cells")}}{{if $i}} UNION ALL {{end}}
SELECT DISTINCT combination, site FROM {{local $table}} WHERE combination IN sent_combinations
{{end}}
{{end}}

{{/*
A deletion can read nothing from beside its statement. So it names ids by their hashes under a key of the sweep's own,
which it reads from a table, and which is deleted afterwards. The dot of these two is that key's id.
*/}}
{{define "store the sweep's key"}}INSERT INTO {{name "sweep_keys"}} (id, k0, k1) SELECT {{.}}, k0, k1 FROM sent_key{{end}}

{{define "delete the sweep's key"}}ALTER TABLE {{name "sweep_keys"}} DELETE WHERE id = {{.}} SETTINGS mutations_sync = 1;
{{end}}

{{/* Text is among Hashes under the key of the deletion Of. */}}
{{define "is among" -}}
sipHash64Keyed(
    (assumeNotNull((SELECT max(k0) FROM {{name "sweep_keys"}} WHERE id = {{.Of.KeyID}})),
        assumeNotNull((SELECT max(k1) FROM {{name "sweep_keys"}} WHERE id = {{.Of.KeyID}}))),
    {{.Text}}
) IN {{list .Hashes}}::Array(UInt64)
{{- end}}

{{/* Text is one of the ids of the deletion Of. */}}
{{define "is erased"}}{{template "is among" dict "Text" .Text "Hashes" .Of.IDs "Of" .Of}}{{end}}

{{/* The dot is some revisions. */}}
{{define "revision is among"}}metric_id IN {{list .}}::Array(UInt64){{end}}

{{/* The dot of the rest is a deletion. */}}
{{define "site is covered"}}{{with .Sites}}site IN ({{range $i, $site := .}}{{if $i}}, {{end}}{{text $site}}{{end}}){{else}}1{{end}}{{end}}

{{define "day is covered" -}}
day <= {{date .LastDay}}{{range .Returned}} AND NOT (metric_id = {{.Metric}} AND day = {{date .Day}}){{end}}
{{- end}}

{{define "day has an id"}}day IN {{list .Days}}{{end}}

{{define "row is covered"}}{{template "day has an id" .}} AND {{template "site is covered" .}} AND {{template "day is covered" .}}{{end}}

{{define "total is covered"}}
{{template "day has an id" .}} AND {{template "site is covered" .}} AND multiIf(0, 0,
    {{range $source, $ends := .TotalsEnds}}
    source_id = {{$source}}, {{if $ends}}since < arrayElement({{list $ends}}::Array(Int64), partition + 1){{else}}1{{end}},
    {{end}}
    {{template "day is covered" .}})
{{end}}

{{define "key is erased"}}({{template "revision is among" .Keys}} AND {{template "is erased" dict "Text" "key" "Of" .}}){{end}}

{{define "erase"}}
{{if eq .Table.Name "labels"}}{{template "keep what is erased from labels" .}};
{{end}}
ALTER TABLE {{local .Table.Name}}
    {{if .Table.Daily}}
    DELETE WHERE {{if .Table.HasTotals}}{{template "total is covered" .}}{{else}}{{template "row is covered" .}}{{end}}
        AND {{template "key is erased" .}}{{if .Table.IDs.Erase}},{{end}}
    {{end}}
    {{expand .Table.IDs.Erase .}}
SETTINGS mutations_sync = 1, allow_nondeterministic_mutations = 1;
{{end}}

{{define "texts without the ids"}}
arrayMap(
    (text, place) -> if(
        {{template "is erased" dict "Text" "text" "Of" .}}
            AND (0{{range $place, $revisions := .Dimensions}} OR place = {{$place}} AND {{template "revision is among" $revisions}}{{end}}),
        '(erased)', text),
    texts, arrayEnumerate(texts))
{{end}}

{{define "label has an id"}}{{template "is among" dict "Text" "toString(combination)" "Hashes" .Combinations "Of" .}}{{end}}

{{/* An update cannot change erased_texts, which is in the sorting key. */}}
{{define "keep what is erased from labels"}}
INSERT INTO {{local "labels"}} (metric_id, day, combination, dimensions, texts, erased_texts)
SELECT metric_id, day, combination, dimensions, {{template "texts without the ids" .}} AS new_texts, countEqual(new_texts, '(erased)')
FROM {{local "labels"}} WHERE {{template "label has an id" .}} AND new_texts != texts
{{- end}}

{{define "as of its version"}}
toUInt64(0) AS row_source, {{template "version's partition" .}} AS row_partition, toUInt16(0) AS row_day,
{{template "version's position" .}} AS row_position, {{template "version's micros" .}} AS row_micros
{{end}}

{{/* Version is that column, and Of the deletion. */}}
{{define "version is covered"}}
{{template "site is covered" .Of}} AND {{template "version's micros" .Version}} < {{.Of.Micros}}
{{with .Of.Ends}}
AND {{template "version's position" $.Version}} < arrayElement({{list .}}::Array(Int64), {{template "version's partition" $.Version}} + 1)
{{end}}
{{end}}

{{/* The dot says whether to leave out those that are older than any erasure that is swept again. */}}
{{define "read the letters' texts"}}
SELECT source_id, partition, position, event, topic, key, payload, headers FROM {{from "rejections"}}
{{if .}}WHERE written_at > now() - INTERVAL 8 DAY{{end}}
SETTINGS max_block_size = 1024, max_threads = 2
{{end}}

{{define "delete letters"}}
ALTER TABLE {{local "rejections"}} DELETE WHERE (source_id, partition, position, event) IN (
    {{range .}}({{.Source}}, {{.Partition}}, {{.Position}}, {{.Event}}), {{end}}(0, -1, -1, 0)
)
SETTINGS mutations_sync = 1;
{{end}}

{{define "note what is erased"}}{{expand .SQL .}}{{end}}
