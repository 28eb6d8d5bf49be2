{{/*
A formula takes a condition that chooses its rows. One starts with the metric, which is `asked` for a view's parameter
or `metric "NAME"`, and `where` adds the conditions that it names: (where asked "day is kept" "site is asked").
A kind with no days starts with `askedAtAll` or `metricAtAll "NAME"` instead.
*/}}

{{/*
What the conditions know of the live revisions. It is one value, which ClickHouse works out once for a query,
so no query sees half of an update. Its parts are named by the templates below.
*/}}
{{define "revisions"}}(SELECT parts FROM {{name "revision_index"}}){{end}}
{{define "ids by metric"}}{{template "revisions"}}.1{{end}}
{{define "kinds by metric"}}{{template "revisions"}}.2{{end}}
{{define "first kept days by metric"}}{{template "revisions"}}.3{{end}}
{{define "ids"}}{{template "revisions"}}.4{{end}}
{{define "next days"}}{{template "revisions"}}.5{{end}}
{{define "first kept days"}}{{template "revisions"}}.6{{end}}
{{define "first day kept by all"}}{{template "revisions"}}.7{{end}}
{{define "names"}}{{template "revisions"}}.8{{end}}
{{define "ids with cells"}}{{template "revisions"}}.9{{end}}
{{define "scales by metric"}}{{template "revisions"}}.10{{end}}
{{define "dimensions of the metric"}}arrayFlatten(arrayElement({{template "revisions"}}.11, {metric:String})){{end}}
{{define "ids that hash members"}}{{template "revisions"}}.12{{end}}
{{define "dimensions of the revision"}}arrayFlatten(arrayElement({{template "revisions"}}.13, metric_id)){{end}}
{{define "ids that keep no members"}}{{template "revisions"}}.14{{end}}
{{define "respelled ids"}}{{template "revisions"}}.15{{end}}
{{define "ids with untidy members"}}{{template "revisions"}}.16{{end}}
{{define "metrics that tidy"}}{{template "revisions"}}.17{{end}}
{{define "first open days by metric"}}{{template "revisions"}}.18{{end}}

{{/* The rows of a dropped or rebuilt metric have another id, so no late writer can bring them back. */}}
{{define "revision is of"}}metric_id IN arrayElement({{template "ids by metric"}}, {{.}}){{end}}

{{/* A revision's rows are read only for the days that no newer one has taken. */}}
{{define "revision has the day"}}toUInt16(day) < transform(metric_id, {{template "ids"}}, {{template "next days"}}, toUInt32(0)){{end}}

{{define "revision has cells"}}has({{template "ids with cells"}}, metric_id){{end}}

{{define "metric is"}}{{template "revision is of" .}} AND {{template "revision has the day"}}{{end}}

{{/* The first day whose state is whole, for a row's revision. What is left of earlier ones must not be read. */}}
{{define "first kept day" -}}
transform(metric_id, {{template "ids"}}, {{template "first kept days"}}, {{template "first day kept by all"}})
{{- end}}

{{/* The same for a metric. The dot is its name. */}}
{{define "first kept day of"}}arrayElement({{template "first kept days by metric"}}, {{.}}){{end}}

{{define "day is kept"}}toUInt16(day) >= {{template "first kept day"}}{{end}}
{{define "day is sealed"}}toUInt16(day) < {{template "first kept day"}}{{end}}
{{define "key is no total"}}key != ''{{end}}
{{define "key is the total"}}key = ''{{end}}

{{/* These read a view's parameters. */}}
{{define "site is asked"}}{{template "either spelling" dict "Names" "site" "Column" "site" "Test" "= {site:String}"}}{{end}}
{{define "key is asked"}}key = {key:String}{{end}}
{{define "key passes"}}{{template "either spelling" dict "Names" "key" "Column" "key" "Test" .}}{{end}}
{{define "day is asked"}}day BETWEEN {from:Date} AND {to:Date}{{end}}
{{define "op is known" -}}
NOT throwIf({op:String} NOT IN ('intersection', 'difference', 'union'), 'op is intersection, difference or union')
{{- end}}

{{/* These are for the program's own queries, and take revisions' ids with their days. */}}
{{define "in these days"}}metric_id = {{.Metric}} AND day IN {{list .Days}} AND {{template "day is kept"}}{{end}}
{{define "between these days" -}}
(0{{range $id, $last := .Revisions}} OR metric_id = {{$id}} AND day <= {{date $last}}{{end}})
AND day BETWEEN {{date .From}} AND {{date .To}} AND {{template "day is kept"}}
{{- end}}
