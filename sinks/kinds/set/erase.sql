{{/* See sql/erase.sql. */}}
{{define "ids in memberships"}}
SELECT found.1 AS id, metric_id AS owner, found.2 AS role, {{template "as of its version" "version"}}
FROM {{from "memberships"}} ARRAY JOIN [(key, 0), (member, 1)] AS found
{{end}}

{{define "erase from memberships"}}
DELETE WHERE {{template "version is covered" dict "Version" "version" "Of" .}}
    AND ({{template "key is erased" .}} OR {{template "members are users" .}} AND sipHash64(member) IN {{template "erased hashes" .}})
{{end}}
