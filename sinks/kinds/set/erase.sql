{{/* See sql/erase.sql. */}}
{{define "ids in memberships"}}
SELECT found.1 AS id, found.2 AS key_of, {{template "as of its version" "version"}}
FROM {{from "memberships"}} ARRAY JOIN [(key, metric_id), (member, 0)] AS found
{{end}}

{{define "erase from memberships"}}
DELETE WHERE {{template "version is covered" dict "Version" "version" "Of" .}}
    AND ({{template "key is erased" .}} OR sipHash64(member) IN {{template "erased hashes" .}})
{{end}}
