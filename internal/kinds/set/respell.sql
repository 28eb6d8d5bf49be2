{{/* The dot has the revisions From, whose rows the revision To takes over. The versions stay, so the latest event wins as ever. */}}
{{define "respell memberships"}}
INSERT INTO {{name "memberships"}} (metric_id, site, key, member, version)
SELECT {{.To}}, {{template "respelled" "site"}}, {{template "respelled" "key"}}, {{template "respelled" "member"}}, version
FROM {{from "memberships"}} WHERE metric_id IN {{list .From}}::Array(UInt64)
{{end}}
