{{/* See sql/erase.sql. An item's id may be a user's only if it has no author. */}}
{{define "item's user"}}if(latest.2 = '', member, latest.2){{end}}

{{define "ids in items"}}
SELECT found.1 AS id, found.2 AS owner, found.3 AS role, {{template "as of its version" "latest.1"}}
FROM {{from "items"}} ARRAY JOIN [(key, metric_id, 0), ({{template "item's user"}}, if(latest.2 = '', metric_id, 0), 1)] AS found
{{end}}

{{define "erase from items"}}
DELETE WHERE {{template "version is covered" dict "Version" "latest.1" "Of" .}}
    AND ({{template "key is erased" .}}
        OR (latest.2 != '' OR {{template "members are users" .}}) AND sipHash64({{template "item's user"}}) IN {{template "erased hashes" .}})
{{end}}
