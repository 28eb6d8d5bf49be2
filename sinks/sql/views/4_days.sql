{{/* ClickHouse knows the first and last day of each partition without reading its rows, unless there is a condition. */}}
{{define "partitions"}}
{{range $i, $table := wholeDayTables}}{{if $i}} UNION ALL {{end}}
SELECT _partition_id AS id, min(day) AS low, max(day) AS high FROM {{from $table}} {{with $}}WHERE {{.}}{{end}} GROUP BY _partition_id
{{end}}
{{end}}

{{/* The last day that has begun somewhere on Earth. */}}
{{define "begun"}}toDate(now() + INTERVAL 14 HOUR, 'UTC'){{end}}

{{/* So rows are read only from a partition that has both days that have begun and days that have not. */}}
{{define "day has begun in a mixed partition"}}
has((SELECT groupArray(id) FROM ({{template "partitions" ""}}) WHERE low <= {{template "begun"}} AND high > {{template "begun"}}), _partition_id)
AND day <= {{template "begun"}}
{{end}}

{{/* A producer with a wrong clock can fill a day years ahead, so last_day is one that has begun, if any has. */}}
CREATE OR REPLACE VIEW {{name "stored_days"}} AS
SELECT min(low) AS first_day, if(first_day > {{template "begun"}}, max(high), maxIf(high, high <= {{template "begun"}})) AS last_day,
    assumeNotNull((SELECT max(detail_from) FROM {{name "metrics"}})) AS detail_from
FROM (
    SELECT low, high FROM ({{template "partitions" ""}})
    UNION ALL
    SELECT low, high FROM ({{template "partitions" (include "day has begun in a mixed partition" .)}})
    UNION ALL
    SELECT day AS low, day AS high FROM {{from "rolled"}}
);

CREATE OR REPLACE VIEW {{name "metric_days"}} AS
SELECT DISTINCT day
FROM (
    {{range $i, $table := wholeDayTables}}{{if $i}} UNION ALL {{end}}
    SELECT DISTINCT day FROM {{from $table}} WHERE {{where asked "day is kept"}}
    {{end}}
);

CREATE OR REPLACE VIEW {{name "sites"}} AS
SELECT DISTINCT site
FROM (
    {{range wholeDayTables}}
    SELECT DISTINCT metric_id, day, site FROM {{from .}} WHERE {{template "day is asked"}}
    UNION ALL
    {{end}}
    SELECT DISTINCT metric_id, day, site FROM {{from "rollups"}} WHERE {{template "day is asked"}}
)
WHERE {{template "revision has the day"}};
