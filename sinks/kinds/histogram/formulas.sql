{{/* The latest running totals of each partition. Table has the columns Place besides those of a whole day, and Rows chooses. */}}
{{define "intervals"}}
SELECT site, day, key, {{.Place}} piece, argMax(score, as_of) AS total, argMax(sum, as_of) AS total_sum, max(as_of) AS latest
FROM {{from .Table}} WHERE {{.Rows}}
GROUP BY day, source_id, partition, site, key, {{.Place}} piece
{{end}}

{{define "day intervals"}}{{template "intervals" dict "Table" "histograms" "Place" "" "Rows" .}}{{end}}
{{define "cell intervals"}}{{template "intervals" dict "Table" "histogram_cells" "Place" "period, combination," "Rows" .}}{{end}}

{{/* So in a rollup, a histogram's score is its number of amounts. */}}
{{define "figures of histograms"}}
SELECT site, day, key, total AS score, toUInt64(0) AS uniques, toUInt64(0) AS members, toUInt8(0) AS audited_precision,
    toUInt128(latest + 1) AS weight
FROM ({{template "day intervals" .}})
{{end}}

{{define "restore histograms"}}
SELECT toUInt16(day) AS day_number, partition, site, key, piece, score, sum, since, as_of AS position
FROM {{from "histograms"}} WHERE {{template "row is restored" .}}
{{end}}

{{define "restore histogram_cells"}}
SELECT toUInt16(day) AS day_number, partition, site, key, period, combination, piece, score, sum, since, as_of AS position
FROM {{from "histogram_cells"}} WHERE {{template "row is restored" .}}
{{end}}

{{define "roll up cells of histogram"}}
INSERT INTO {{name "rollup_cells"}} (metric_id, day, site, key, combination, piece, score, sum, mass)
SELECT {{.Metric}}, day, site, key, combination, piece, sum(total), sum(total_sum), {{template "generation" .}} + sum(toUInt128(latest + 1))
FROM (
    SELECT site, day, key, toUInt64(0) AS combination, piece, total, total_sum, latest
    FROM ({{template "day intervals" (include "in these days" .)}})
    UNION ALL
    SELECT site, day, key, combination, piece, total, total_sum, latest
    FROM ({{template "cell intervals" (where (include "in these days" .) "cell needs no time")}})
)
GROUP BY day, site, key, combination, piece
{{end}}

{{define "sealed intervals"}}{{template "sealed days"}} AND combination = 0 OR {{template "sealed cells"}}{{end}}

{{define "intervals to break down"}}
SELECT {{template "no cell"}}, piece, total, total_sum FROM ({{template "day intervals" (include "kept days" .)}})
UNION ALL
SELECT day, key, period, combination, piece, total, total_sum FROM ({{template "cell intervals" (include "kept cells" .)}})
UNION ALL
{{template "sealed totals" (include "sealed intervals" .)}}
{{end}}

{{define "figure in histograms"}}score{{end}}
