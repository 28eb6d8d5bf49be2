{{/*
What ClickHouse has lost since a rollup saw it. This is asked every few seconds, so it only looks for each site's total, and merges
no state. Any other loss takes a weighing, so the rollup job notes that in the registry; see rollup_losses.go.
*/}}

{{/* The days that the registry lists for each revision, under the name that the dot gives. */}}
{{define "days noted as"}}
SELECT toUInt64OrZero(splitByChar(' ', name)[2]) AS metric_id, toDate(arrayJoin(JSONExtract(body, 'Array(UInt16)'))) AS day
FROM ({{template "current"}}) WHERE kind = 'bookkeeping' AND startsWith(name, '{{.}} ')
{{end}}

{{/*
The figures that each total had at its last rollup. An erasure may take a total's last member, so members are
expected only by a rollup that was made after the latest deletion had ended.
*/}}
{{define "figures of rolled-up totals"}}
WITH assumeNotNull((SELECT max(epoch) FROM {{from "registry"}} WHERE kind = 'bookkeeping' AND name = 'generation')) AS generation
SELECT metric_id, day, site, arrayFilter((figure, expected) -> expected, ['score', 'uniques', 'members'], [
    argMax(uniques + members, mass) = 0 AND {{template "weight" "max(mass)"}} > 0,
    argMax(uniques, mass) > 0,
    argMax(members, mass) > 0 AND bitShiftRight(max(mass), 96) = generation AND generation % 2 = 0
]) AS rolled_up
FROM {{from "rollups"}} WHERE {{template "key is the total"}}
GROUP BY metric_id, day, site
{{end}}

{{/* Each table of whole days has a template "figure in TABLE", which names the column of a rollup that it fills. */}}
{{define "totals without state"}}
SELECT metric_id, day
FROM (
    SELECT metric_id, day, site, rolled_up, '' AS stored FROM ({{template "figures of rolled-up totals"}})
    {{range dailyTables}}
    UNION ALL
    {{if has wholeDayTables .}}
    SELECT metric_id, day, site, emptyArrayString(), '{{include (own "figure in" .) nil}}' FROM {{from .}} WHERE key = ''
    {{else}}
    SELECT metric_id, day, site, emptyArrayString(), 'cells' FROM {{from .}}
    WHERE cityHash64(key) = cityHash64('') AND period <= {{template "no period"}}
    {{end}}
    GROUP BY metric_id, day, site
    {{end}}
)
GROUP BY metric_id, day, site
HAVING NOT hasAll(groupArray(stored), groupArrayArray(rolled_up))
    OR notEmpty(groupArrayArray(rolled_up)) AND {{template "revision has cells"}} AND NOT has(groupArray(stored), 'cells')
{{end}}

{{define "name of the revision's metric"}}transform(metric_id, {{template "ids"}}, {{template "names"}}, ''){{end}}

{{/* A seal adds to rollup_cells too. Of an hll metric with no cells that is not required, as schema version 3 did not. */}}
{{define "marks without rollups"}}
SELECT metric_id, day
FROM (
    SELECT metric_id, day, {{template "weight" "max(mass)"}} > 0 AS marked, 0 AS has_figures, 0 AS has_cells
    FROM {{from "rolled"}} GROUP BY metric_id, day
    UNION ALL
    SELECT metric_id, day, 0, 1, 0 FROM {{from "rollups"}} WHERE {{template "key is the total"}} GROUP BY metric_id, day
    UNION ALL
    SELECT metric_id, day, 0, 0, 1 FROM {{from "rollup_cells"}} WHERE {{template "key is the total"}} GROUP BY metric_id, day
)
GROUP BY metric_id, day
HAVING max(marked) AND (NOT max(has_figures) OR NOT max(has_cells) AND {{template "day is sealed"}} AND (
    {{template "revision has cells"}}
    OR arrayElement({{template "kinds by metric"}}, {{template "name of the revision's metric"}}) = 'histogram'
))
{{end}}

CREATE OR REPLACE VIEW {{name "losses"}} AS
SELECT {{template "name of the revision's metric"}} AS metric, day, lost,
    toBool({{template "day is sealed"}}) AS sealed,
    toBool((metric_id, day) GLOBAL IN ({{template "days noted as" "accepted"}})) AS accepted, metric_id
FROM (
    SELECT metric_id, day, lost, min(unless_sealed) AS excused_by_seal
    FROM (
        SELECT metric_id, day, 'state' AS lost, 1 AS unless_sealed FROM ({{template "totals without state"}})
        UNION ALL
        SELECT metric_id, day, 'state', 0 FROM ({{template "days noted as" "lost"}})
        UNION ALL
        SELECT metric_id, day, 'rollup', 0 FROM ({{template "marks without rollups"}})
    )
    GROUP BY metric_id, day, lost
)
WHERE {{template "revision has the day"}} AND NOT (sealed AND excused_by_seal);
