{{/*
A sketch still counts an erased member, so the audit keeps a token in its place. A worker that meets the member's events
writes the same token: the function AppendToken, less the six bits that would choose a bit of a word.
A user's days may span more months than one insert may by default.
*/}}
{{define "store tokens"}}
INSERT INTO {{name "tokens"}} (metric_id, day, site, key, token)
SELECT DISTINCT metric_id, day, site, key,
    bitShiftRight(bitOr({{template "keyed hash" "concat(toString(toUInt16(day)), ' ', id)"}}, 9223372036854775808), 6)
FROM ({{include (own "members in" .Search.Table) .Search}})
WHERE {{template "members are covered" .Deletion}} AND id IN sent_ids
SETTINGS max_partitions_per_insert_block = 0
{{end}}

{{define "before erasing hll from bitmaps"}}{{template "store tokens" .}}{{end}}
{{define "before erasing hll from packs"}}{{template "store tokens" .}}{{end}}

{{define "tokens"}}SELECT site, day, key, uniqExact(token) AS members FROM {{from "tokens"}} WHERE {{.}} GROUP BY site, day, key{{end}}

{{/* So in a rollup, an hll metric's members are its exact count, erased members included. */}}
{{define "figures of tokens"}}{{template "figures of members" (include "tokens" .)}}{{end}}
