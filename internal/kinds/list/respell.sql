{{/* See ../set/respell.sql. The column latest has an item's version, author and text. */}}
{{define "respell items"}}
INSERT INTO {{name "items"}} (metric_id, site, key, member, micros, latest)
SELECT {{.To}}, {{template "respelled" "site"}}, {{template "respelled" "key"}}, {{template "respelled" "member"}}, micros,
    (latest.1, {{template "respelled" "latest.2"}}, latest.3)
FROM {{from "items"}} WHERE metric_id IN {{list .From}}::Array(UInt64)
{{end}}
