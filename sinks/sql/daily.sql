{{/*
A table with days has a partition for each month, so that retention can drop one whole. Each partition that an insert reaches costs
a part, so the few rows that a flush has for each of many months go into one more partition. They have scattered set; see scatter.go.
A row means the same wherever it is. A table that release 0.2.0 made has only the months, and no codecs,
until `migrate --repartition`.
*/}}
{{/* An AggregatingMergeTree wants each column to be in a key or to have a function, and in the former layout this is in no key. */}}
{{define "column scattered"}}scattered SimpleAggregateFunction(max, Bool){{end}}

{{/* It is not 0, which retention drops when it means to drop nothing. */}}
{{define "partition of scattered rows"}}1{{end}}

{{define "by month"}}toYYYYMM(day){{end}}
{{define "partition key" -}}
{{if .Former}}{{template "by month"}}{{else}}if(scattered, {{template "partition of scattered rows"}}, {{template "by month"}}){{end}}
{{- end}}

{{/* What follows the columns in the shape of a table of running totals. */}}
{{define "engine of running totals" -}}
ENGINE = {{engine "ReplacingMergeTree" "as_of"}}
PARTITION BY {{template "partition key" .}}
PRIMARY KEY ({{include (print "key of " .Table) .}})
ORDER BY ({{include (print "key of " .Table) .}}, since)
SETTINGS {{durable}}, index_granularity = 2048
{{- end}}

{{/* The table's kind has its shape, in tables.sql. A shape's dot has Former, which asks for the layout of release 0.2.0. */}}
{{define "make a daily table"}}
CREATE TABLE IF NOT EXISTS {{name .Name}} {{include (print "shape of " .Table) .}}
{{end}}
