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

{{/* For each of some revisions that has days up to one: the first of one site, or 0. Each site's day has a total. */}}
{{define "total is early"}}metric_id IN {ids:Array(UInt64)} AND day <= {to:Date} AND {{template "key is the total"}}{{end}}

CREATE OR REPLACE VIEW {{name "history_index"}} AS
SELECT metric_id, toUInt16(minIf(day, of_site)) AS site_from, toUInt16(min(day)) AS any_from
FROM (
    {{range $i, $table := concat wholeDayTables (words "rollups")}}{{if $i}} UNION ALL {{end}}
    SELECT DISTINCT metric_id, day, {{template "site is asked"}} AS of_site FROM {{from $table}} WHERE {{template "total is early"}}
    {{end}}
)
GROUP BY metric_id;

{{/* The metrics that nobody counts any more. */}}
CREATE OR REPLACE VIEW {{name "retired_index"}} AS
SELECT stored.1 AS metric
FROM (
    SELECT groupArrayIf((name, id), kind = 'metric') AS all_metrics, groupArrayIf(name, kind = 'retired' AND body = 'true') AS retired
    FROM ({{template "current"}})
)
ARRAY JOIN all_metrics AS stored
WHERE has(retired, toString(stored.2));
