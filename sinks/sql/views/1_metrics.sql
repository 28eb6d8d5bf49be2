{{/* After a change to any view, or to a formula that one uses, raise viewsVersion. */}}

{{/* The registry as one row. A later revision is a tuple of update, id, definition, first day, rebuild, history and untidy. */}}
{{define "whole registry"}}
SELECT groupArrayIf((name, id, body), kind = 'metric' AND body != '') AS all_metrics,
    groupArrayIf((JSONExtractUInt(body, 'update'), id, JSONExtractString(body, 'definition'), JSONExtractUInt(body, 'from'),
        JSONExtractBool(body, 'rebuild'), JSONExtractUInt(body, 'history'), JSONExtract(body, 'untidy', 'Array(String)')),
        kind = 'revision') AS later,
    groupArrayArrayIf(splitByChar(' ', name), kind = 'live') AS live,
    groupArrayIf((name, epoch), kind = 'retention') AS steps
FROM ({{template "current"}})
{{end}}

{{/* The live revisions that no rebuild has replaced. The package revision decides the same. */}}
CREATE OR REPLACE VIEW {{name "revisions"}} AS
WITH arraySlice(history, place + 1) AS newer
SELECT metric, history[place].2 AS metric_id, history[place].3 AS definition, toDate(toUInt16(history[place].4)) AS first_day,
    if(empty(newer), NULL, toDate(toUInt16(arrayMin(newer.4)))) AS next_day, detail_from,
    if(empty(newer), 0, newer[1].2) AS next_id,
    toBool(NOT {{template "reader tidies" "definition"}} AND arrayExists(r -> {{template "reader tidies" "r.3"}}, newer)) AS respelled,
    if(respelled, arrayDistinct(arrayFlatten(newer.7)), []) AS untidy
FROM (
    WITH (toUInt64(0), stored.2, stored.3, toUInt64(0), toUInt8(0), stored.2, emptyArrayString()) AS first
    SELECT stored.1 AS metric,
        arraySort(arrayPushFront(arrayFilter(r -> r.6 = stored.2 AND has(live, toString(r.2)), later), first)) AS history,
        toDate(toUInt16(arrayMax(arrayMap(step -> step.2 * (step.1 = 'sealed' OR step.1 = 'sealed ' || toString(stored.2)), steps))))
            AS detail_from
    FROM ({{template "whole registry"}})
    ARRAY JOIN all_metrics AS stored
)
ARRAY JOIN arrayEnumerate(history) AS place
WHERE NOT has(newer.5, 1);

CREATE OR REPLACE VIEW {{name "metrics"}} AS
SELECT metric, JSONExtractString(definition, 'kind') AS kind, definition, metric_id, detail_from
FROM {{name "revisions"}} WHERE next_day IS NULL;

{{/* The day that is the last to end anywhere, by a definition's day_starts. */}}
{{define "westernmost day" -}}
toUInt16(toDate(
    now() - 43200 - toUInt32(toDateTimeOrZero('1970-01-01 ' || JSONExtractString(definition, 'day_starts') || ':00', 'UTC')), 'UTC'))
{{- end}}

{{/*
It serves the other views alone; see conditions.sql. Its lists start with a 0, as transform takes no empty one.
A respelled set or list is not among its metric's revisions, as the next one has a copy of its rows.
*/}}
CREATE OR REPLACE VIEW {{name "revision_index"}} AS
SELECT (
    groupArrayMapIf(map(metric, metric_id), NOT (respelled AND ifNull(toUInt16(next_day), 1) = 0)),
    maxMap(map(metric, JSONExtractString(definition, 'kind'))),
    maxMap(map(metric, toUInt16(detail_from))),
    arrayPushFront(groupArray(metric_id), 0),
    arrayPushFront(groupArray(ifNull(toUInt32(toUInt16(next_day)), 65536)), 0),
    arrayPushFront(groupArray(toUInt16(detail_from)), 0),
    min(toUInt16(detail_from)),
    arrayPushFront(groupArray(metric), ''),
    groupArrayIf(metric_id, JSONHas(definition, 'by') OR JSONHas(definition, 'every_minutes')),
    maxMap(map(metric, JSONExtractUInt(definition, 'scale'))),
    groupArrayMap(map(metric, arrayMap(d -> JSONExtractString(d, 'name'), JSONExtractArrayRaw(definition, 'by')))),
    groupArrayIf(metric_id, JSONExtractString(definition, 'audit.ids') = 'hashed'),
    groupArrayMap(map(metric_id, arrayMap(d -> JSONExtractString(d, 'name'), JSONExtractArrayRaw(definition, 'by')))),
    groupArrayIf(metric_id, JSONExtractString(definition, 'audit.ids') = 'none'),
    arrayPushFront(groupArrayIf(metric_id, respelled), 0),
    arrayPushFront(groupArrayIf(metric_id, has(untidy, 'id')), 0),
    groupArrayIf(metric, {{template "reader tidies" "definition"}}),
    minMap(map(metric, if(JSONHas(definition, 'day_zone') AND next_day IS NULL, {{template "westernmost day"}}, 65535)))
) AS parts
FROM {{name "revisions"}};
