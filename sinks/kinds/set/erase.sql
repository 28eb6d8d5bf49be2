{{/* See sql/erase.sql. */}}
{{define "ids in memberships"}}
SELECT found.1 AS id, found.2 AS key_of, found.3 AS member_of, {{template "as of its version" "version"}}
FROM {{from "memberships"}} ARRAY JOIN [(key, metric_id, 0), (member, 0, metric_id)] AS found
{{end}}

{{define "erase from memberships"}}
DELETE WHERE {{template "version is covered" dict "Version" "version" "Of" .}}
    AND ({{template "key is erased" .}} OR {{template "members are users" .}} AND sipHash64(member) IN {{template "erased hashes" .}})
{{end}}
