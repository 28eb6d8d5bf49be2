{{/*
What ClickHouse has lost since a rollup saw it. This is asked often, so it only looks for each site's total, and merges
no state. Any other loss takes a weighing, so the rollup job notes that in the registry; see the package rollup.
The formulas take a condition on metric_id and day.
*/}}

{{/* The days that the registry lists for each revision, under the name that the dot gives. */}}
{{define "days noted as"}}
SELECT toUInt64OrZero(splitByChar(' ', name)[2]) AS metric_id, toDate(arrayJoin(JSONExtract(body, 'Array(UInt16)'))) AS day
FROM ({{template "current"}}) WHERE kind = 'bookkeeping' AND startsWith(name, '{{.}} ')
{{end}}

{{/* Any figure that may be 0 goes by the name amount. */}}
{{define "figure's type"}}Enum8('amount', 'cells'{{range figures}}{{if .Positive}}, '{{.Name}}'{{end}}{{end}}){{end}}

{{/*
A row for each figure that a rollup saw in a total. An erasure may take a total's last member, so members are
expected only by a rollup that was made after the latest deletion from its day had ended.
*/}}
{{define "figures of rolled-up totals"}}
WITH assumeNotNull((SELECT max(epoch) FROM {{from "registry"}} WHERE kind = 'bookkeeping' AND name = 'generation')) AS first_generation,
    bitShiftRight(mass, 96) AS generation,
    0{{range figures}}{{if .Positive}} + {{.Name}}{{end}}{{end}} = 0 AND {{template "weight" "mass"}} > 0 AS has_amount,
    {{range figures}}{{if .Positive}}
    {{.Name}} > 0{{if .Erasable}} AND generation >= greatest(first_generation, ifNull(marked_in, 0)) AND generation % 2 = 0{{end}}
        AS has_{{.Name}},
    {{end}}{{end}}
    (has_amount{{range figures}}{{if .Positive}} OR has_{{.Name}}{{end}}{{end}}) AND {{template "revision has cells"}} AS has_cells
SELECT metric_id, day, cityHash64(site) AS site_hash, arrayJoin(arrayFilter((name, expected) -> expected,
    ['amount', 'cells'{{range figures}}{{if .Positive}}, '{{.Name}}'{{end}}{{end}}]::Array({{template "figure's type"}}),
    [has_amount, has_cells{{range figures}}{{if .Positive}}, has_{{.Name}}{{end}}{{end}}]
)) AS figure
FROM (
    SELECT metric_id, day, site, mass{{range figures}}{{if .Positive}}, {{.Name}}{{end}}{{end}}
    FROM {{from "rollups"}} WHERE {{.}} AND {{template "key is the total"}} AND {{template "day is kept"}}
) AS {{alias}}
LEFT JOIN (
    SELECT metric_id, day, bitShiftRight(max(mass), 96) AS marked_in FROM {{from "rolled"}} WHERE {{.}} GROUP BY metric_id, day
) AS {{alias "_marks"}} USING (metric_id, day)
{{end}}

{{/*
A total has lost a figure if the rollups add a site to those that have its state. Counting sites takes far less than a group for each.
*/}}
{{define "totals without state"}}
SELECT metric_id, day
FROM (
    SELECT metric_id, day, site_hash, figure, 0 AS stored FROM ({{template "figures of rolled-up totals" .}})
    {{range rolledUpTables}}
    {{$figure := index .Figures.Columns 0}}
    UNION ALL
    SELECT metric_id, day, cityHash64(site), '{{if $figure.Positive}}{{$figure.Name}}{{else}}amount{{end}}'::{{template "figure's type"}}, 1
    FROM {{from .Name}} WHERE {{$}} AND {{template "key is the total"}}
    {{end}}
    {{range cellTables}}
    UNION ALL
    SELECT metric_id, day, cityHash64(site), 'cells'::{{template "figure's type"}}, 1
    FROM {{from .}} WHERE {{$}} AND cityHash64(key) = cityHash64('') AND period <= {{template "no period"}}
    {{end}}
)
GROUP BY metric_id, day, figure
HAVING uniqExact(site_hash) > uniqExactIf(site_hash, stored)
{{template "in bounded memory"}}
{{end}}

{{define "name of the revision's metric"}}transform(metric_id, {{template "ids"}}, {{template "names"}}, ''){{end}}

{{/* A seal adds to rollup_cells too. Of an hll metric with no cells that is not required, as schema version 3 did not. */}}
{{define "marks without rollups"}}
SELECT metric_id, day
FROM (
    SELECT metric_id, day, {{template "weight" "max(mass)"}} > 0 AS marked, 0 AS has_figures, 0 AS has_cells
    FROM {{from "rolled"}} WHERE {{.}} GROUP BY metric_id, day
    UNION ALL
    SELECT metric_id, day, 0, 1, 0 FROM {{from "rollups"}} WHERE {{.}} AND {{template "key is the total"}} GROUP BY metric_id, day
    UNION ALL
    SELECT metric_id, day, 0, 0, 1 FROM {{from "rollup_cells"}} WHERE {{.}} AND {{template "key is the total"}} GROUP BY metric_id, day
)
GROUP BY metric_id, day
HAVING max(marked) AND (NOT max(has_figures) OR NOT max(has_cells) AND {{template "day is sealed"}} AND (
    {{template "revision has cells"}}
    OR arrayElement({{template "kinds by metric"}}, {{template "name of the revision's metric"}}) = 'histogram'
))
{{end}}

{{define "losses"}}
SELECT {{template "name of the revision's metric"}} AS metric, day, lost,
    toBool({{template "day is sealed"}}) AS sealed,
    toBool((metric_id, day) GLOBAL IN ({{template "days noted as" "accepted"}})) AS accepted, metric_id
FROM (
    SELECT DISTINCT metric_id, day, lost
    FROM (
        SELECT metric_id, day, 'state' AS lost FROM ({{template "totals without state" .}})
        UNION ALL
        SELECT metric_id, day, 'state' FROM ({{template "days noted as" "lost"}}) WHERE {{.}}
        UNION ALL
        SELECT metric_id, day, 'rollup' FROM ({{template "marks without rollups" .}})
    )
)
WHERE {{template "revision has the day"}}
{{end}}

CREATE OR REPLACE VIEW {{name "losses"}} AS {{template "losses" "true"}};

{{/*
It serves the questions, and reads only the rows of their revisions and days.
Finding ids by name would cost a subquery in each table.
*/}}
CREATE OR REPLACE VIEW {{name "loss_index"}} AS
{{template "losses" "metric_id IN {ids:Array(UInt64)} AND day BETWEEN {from:Date} AND {to:Date}"}};
