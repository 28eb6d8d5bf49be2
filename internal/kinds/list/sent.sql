{{/* See sinks/sql/sent.sql. */}}

{{define "sent: only after the cursor"}}CROSS JOIN {after:Sent} AS previous WHERE sent = '' OR cursor < sent{{end}}
