{{/* The latest running totals of each partition. Table has the columns Place besides those of a whole day, and Rows chooses. */}}
{{define "intervals"}}
SELECT site, day, key, {{.Place}} piece, argMax(score, as_of) AS total, argMax(sum, as_of) AS total_sum, max(as_of) AS latest
FROM {{from .Table}} WHERE {{.Rows}}
GROUP BY day, source_id, partition, site, key, {{.Place}} piece
{{end}}

{{define "day intervals"}}{{template "intervals" dict "Table" "histograms" "Place" "" "Rows" .}}{{end}}
{{define "cell intervals"}}{{template "intervals" dict "Table" "histogram_cells" "Place" "period, combination," "Rows" .}}{{end}}

{{define "sealed intervals"}}{{template "sealed days"}} AND combination = 0 OR {{template "sealed cells"}}{{end}}

{{define "intervals to break down"}}
SELECT {{template "no cell"}}, piece, total, total_sum FROM ({{template "day intervals" (include "kept days" .)}})
UNION ALL
SELECT day, key, period, combination, piece, total, total_sum FROM ({{template "cell intervals" (include "kept cells" .)}})
UNION ALL
{{template "sealed totals" (include "sealed intervals" .)}}
{{end}}
