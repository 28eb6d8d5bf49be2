{{/* A condition that fails its statement unless the database still has what the ticket's holder wrote. */}}
{{define "ticket holds"}}
NOT throwIf(
    (SELECT count() FROM {{from "tickets"}} WHERE id = {{.ID}} AND sequence >= {{.Sequence}}) = 0
    {{with .Last}}{{if .Position}}
    OR (
        SELECT count() FROM {{from "checkpoints"}}
        WHERE metric_id = {{.Metric}} AND source_id = {{.Source}} AND partition = {{.Partition}} AND position >= {{.Position}}
    ) = 0
    {{end}}{{end}},
    'the ticket is lost')
{{end}}

{{define "check the ticket"}}SELECT 1 WHERE {{template "ticket holds" .}}{{end}}

{{define "insert under a ticket"}}
INSERT INTO {{.Table}} ({{.Columns}}) SELECT {{.Columns}} FROM sent_rows WHERE {{template "ticket holds" .Ticket}}
{{end}}

{{define "find tickets"}}SELECT DISTINCT id FROM {{from "tickets"}} WHERE id IN {{list .}}::Array(UInt64){{end}}
