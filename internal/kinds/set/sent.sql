{{/* See sinks/sql/sent.sql. */}}

{{define "sent: keys in order"}}sent_keys_in_order{{end}}

{{define "sent: rows of the keys"}}
{{from "memberships"}} AS {{alias}} CROSS JOIN (SELECT groupArray(sent) AS sent_keys_in_order FROM {keys:Sent}) AS operands
WHERE key IN {keys:Sent}
{{end}}

{{/* Naming the pairs that are wanted would cost twice as much. */}}
{{define "pair is sent"}}key IN {keys:Sent} AND member IN {members:Sent}{{end}}

{{/*
Which of many members are in which of many keys, as a row of lists.
It reads so little that handing the work to other threads would add a fifth.
*/}}
{{define "lookup: memberships"}}
SELECT {{template "version of the registry"}}, groupArray(key) AS found_keys, groupArray(member) AS found_members
FROM ({{template "present" (where (include "row is looked up" .) "pair is sent")}})
SETTINGS max_threads = 1, local_filesystem_read_method = 'pread'
{{end}}
