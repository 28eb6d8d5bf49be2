{{/*
A table with days has a partition for each month, so that retention can drop one whole. Each partition that an insert reaches costs
a part, so the few rows that a flush has for each of many months go into one more partition. They have scattered set; see scatter.go.
A row means the same wherever it is. A table that release 0.2.0 made has only the months, until `migrate --repartition`.
*/}}
{{define "column scattered"}}scattered Bool{{end}}

{{/* It is not 0, which retention drops when it means to drop nothing. */}}
{{define "partition of scattered rows"}}1{{end}}

{{define "by month"}}toYYYYMM(day){{end}}
{{define "by month unless scattered"}}if(scattered, {{template "partition of scattered rows"}}, {{template "by month"}}){{end}}

{{/* The table's kind has its shape, in tables.sql. The dot of a shape is a partition key. */}}
{{define "make a daily table"}}
CREATE TABLE IF NOT EXISTS {{name .Name}} {{include (print "shape of " .Table) (include .Partitioning nil)}}
{{end}}
