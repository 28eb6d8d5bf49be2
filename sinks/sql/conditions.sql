{{/*
A formula takes a condition that chooses its rows. One starts with the metric, which is `asked` for a view's parameter
or `metric "NAME"`, and `where` adds the conditions that it names: (where asked "day is kept" "site is asked").
*/}}

{{/* A rebuilt or dropped metric's rows have another id, so no late writer can bring them back. */}}
{{define "metric is"}}metric_id = (SELECT max(metric_id) FROM {{name "metrics"}} WHERE metric = {{.}}){{end}}

{{/* The first day whose state is whole. What is left of earlier ones must not be read. */}}
{{define "first kept day" -}}
(SELECT toDate(toUInt16(max(epoch))) FROM {{name "registry"}} WHERE kind = 'retention' AND name = 'sealed')
{{- end}}

{{define "day is kept"}}day >= {{template "first kept day"}}{{end}}
{{define "day is sealed"}}day < {{template "first kept day"}}{{end}}
{{define "key is no total"}}key != ''{{end}}
{{define "key is the total"}}key = ''{{end}}

{{/* These read a view's parameters. */}}
{{define "site is asked"}}site = {site:String}{{end}}
{{define "key is asked"}}key = {key:String}{{end}}
{{define "day is asked"}}day BETWEEN {from:Date} AND {to:Date}{{end}}
{{define "op is known" -}}
NOT throwIf({op:String} NOT IN ('intersection', 'difference', 'union'), 'op is intersection, difference or union')
{{- end}}

{{/* These are for the program's own queries, and take a metric's id with its days. */}}
{{define "in these days"}}metric_id = {{.Metric}} AND day IN {{list .Days}} AND {{template "day is kept"}}{{end}}
{{define "between these days" -}}
metric_id = {{.Metric}} AND day BETWEEN {{date .From}} AND {{date .To}} AND {{template "day is kept"}}
{{- end}}
