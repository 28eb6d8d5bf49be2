{{/* These serve the HTTP routes alone. */}}

{{/* A number that changes whenever the view revisions may, and costs a fraction of reading that. */}}
CREATE OR REPLACE VIEW {{name "version_index"}} AS
SELECT groupBitXor(DISTINCT cityHash64(kind, name, epoch, id)) AS version
FROM {{from "registry"}} WHERE kind IN ('metric', 'live', 'retention');

{{/* A lookup names its revisions' ids itself, which spares most of the planning. This column tells it whether they still hold. */}}
{{define "version of the registry"}}assumeNotNull((SELECT version FROM {{name "version_index"}})) AS registry_version{{end}}
{{define "row is looked up"}}metric_id IN {ids:Array(UInt64)} AND {{template "site is asked"}}{{end}}

{{/* The sites, with what says which is the busiest. Sets and lists have no days, and are read only if undated is true. */}}
CREATE OR REPLACE VIEW {{name "site_index"}} AS
SELECT site, max(day) AS last_day, count() AS metric_days, sum(size) AS rows
FROM (
    SELECT metric_id, day, site, sum(part) AS size
    FROM (
        {{range wholeDayTables}}
        SELECT metric_id, day, site, count() AS part FROM {{from .}} WHERE {{template "day is asked"}} GROUP BY metric_id, day, site
        UNION ALL
        {{end}}
        {{range undatedTables}}
        SELECT metric_id, toDate(0), site, count() FROM {{from .}} WHERE {undated:Bool} GROUP BY metric_id, site
        UNION ALL
        {{end}}
        SELECT metric_id, day, site, count() FROM {{from "rollups"}} WHERE {{template "day is asked"}} GROUP BY metric_id, day, site
    )
    WHERE {{template "revision has the day"}}
    GROUP BY metric_id, day, site
)
GROUP BY site;

{{/* For each metric that has days: the first of one site, and how many all sites have. */}}
CREATE OR REPLACE VIEW {{name "history_index"}} AS
SELECT metric, toUInt16(minIf(day, of_site)) AS site_from, uniqExact(day) AS days
FROM (
    SELECT * FROM (
        {{range wholeDayTables}}
        SELECT metric_id, day, max({{template "site is asked"}}) AS of_site FROM {{from .}} GROUP BY metric_id, day
        UNION ALL
        {{end}}
        SELECT metric_id, day, max({{template "site is asked"}}) FROM {{from "rollups"}} GROUP BY metric_id, day
    )
    WHERE {{template "revision has the day"}}
) AS {{alias}}
JOIN (SELECT metric, metric_id FROM {{name "revisions"}}) AS {{alias "_live"}} USING metric_id
GROUP BY metric;

{{/* The metrics that nobody counts any more. */}}
CREATE OR REPLACE VIEW {{name "retired_index"}} AS
SELECT stored.1 AS metric
FROM (
    SELECT groupArrayIf((name, id), kind = 'metric') AS all_metrics, groupArrayIf(name, kind = 'retired' AND body = 'true') AS retired
    FROM ({{template "current"}})
)
ARRAY JOIN all_metrics AS stored
WHERE has(retired, toString(stored.2));
