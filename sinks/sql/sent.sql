{{/*
The program's own queries must hold no id, key or other text of a user; see sent.go. So a template "sent: NAME" replaces NAME in them.
It reads a parameter as {name:Sent}, which is a table that is sent along, with a row for each item in its column sent.

Read such a table only by IN or a join. The value of a scalar subquery is written into the statement that each shard gets, and logs.
*/}}

{{define "sent: key is asked"}}{{template "key passes" "IN {key:Sent}"}}{{end}}

{{/* The parameter outline is the filter with no values but its times. */}}
{{define "sent: filter's outline"}}{outline:Array(String)}{{end}}
{{define "sent: filter has"}}{{.}} IN {filter:Sent}{{end}}

{{define "sent: each asked key"}}
SELECT arrayJoin(if(empty(asked_keys), [''], asked_keys)) AS asked_key
FROM (SELECT {{template "values of" dict "Name" "key" "In" "groupArray(sent)"}} AS asked_keys FROM {filter:Sent})
{{end}}
