{{/*
Counting the members of a large day takes seconds. Its rollup has the same figures while its rows are in the parts that its mark
tells of, and the rollup's rows weigh what the mark says. See the package rollup.
*/}}

{{/* A restore takes parts from a mark, and one with an odd generation was made in the middle of a deletion. */}}
{{define "marks of large days"}}
SELECT metric_id, day, last_member_parts, {{template "weight" "last_weight"}} AS day_weight FROM ({{template "rolled"}})
WHERE last_member_parts != 0 AND last_parts != 0 AND bitShiftRight(last_weight, 96) % 2 = 0
{{end}}

{{/* The dot is a condition on metric_id and day. A day has a mark, and nothing is left of that once its rows are taken away. */}}
{{define "unchanged days"}}
SELECT metric_id, day
FROM (
    SELECT metric_id, day, 1 AS marked, toUInt64(-last_member_parts) AS parts, -toInt128(day_weight) AS weight
    FROM ({{template "marks of large days"}}) WHERE {{.}}
    {{range memberTables}}
    UNION ALL
    SELECT metric_id, day, 0, parts, 0 FROM ({{template "fingerprints" dict "Table" . "Rows" $}})
    {{end}}
    UNION ALL
    SELECT metric_id, day, 0, 0, toInt128({{template "weight" "max(mass)"}})
    FROM {{from "rollups"}} WHERE {{.}} GROUP BY metric_id, day, site, key
)
GROUP BY metric_id, day
HAVING max(marked) AND sum(parts) = 0 AND sum(weight) = 0
{{end}}

{{/* These two serve the questions, which look for large days among their own, and check those if there are any. */}}
CREATE OR REPLACE VIEW {{name "large_day_index"}} AS SELECT metric_id, day FROM ({{template "marks of large days"}});

CREATE OR REPLACE VIEW {{name "unchanged_day_index"}} AS
{{template "unchanged days" "metric_id IN {ids:Array(UInt64)} AND day IN {days:Array(Date)}"}};

{{define "day is given as unchanged"}}has({unchanged:Array(Date)}, day){{end}}

{{/* A view cannot know which days its reader wants. So it checks only each revision's latest, and only those that are very large. */}}
{{define "is very large"}}{{.}} >= 1000000{{end}}

CREATE OR REPLACE VIEW {{name "latest_large_index"}} AS
SELECT arrayPushFront(groupArray((metric_id, day)), (0, toDate(0))) AS days
FROM (
    SELECT metric_id, day FROM ({{template "marks of large days"}}) WHERE {{template "is very large" "day_weight"}}
    ORDER BY day DESC LIMIT 35 BY metric_id
);

{{define "day is among the latest large"}}(metric_id, day) IN assumeNotNull((SELECT days FROM {{name "latest_large_index"}})){{end}}

CREATE OR REPLACE VIEW {{name "latest_checked_index"}} AS
SELECT metric_id, day FROM ({{template "unchanged days" (include "day is among the latest large" .)}})
WHERE {{template "revision has the day"}};

{{/* It is one value, so a query's branches agree. ClickHouse does not even plan the check unless the count before it is above 0. */}}
CREATE OR REPLACE VIEW {{name "latest_unchanged_index"}} AS
SELECT groupArray(({{template "name of the revision's metric"}}, day)) AS days FROM {{from "rolled"}}
WHERE assumeNotNull((SELECT count() FROM {{from "rolled"}} WHERE member_parts != 0 AND {{template "is very large" (include "weight" "mass")}})) > 0
    AND (metric_id, day) GLOBAL IN (SELECT metric_id, day FROM {{name "latest_checked_index"}});

{{/* The dot is a metric's name. */}}
{{define "day is unchanged for" -}}
has(arrayFilter(found -> found.1 = {{.}}, (SELECT days FROM {{name "latest_unchanged_index"}})).2, day)
{{- end}}
