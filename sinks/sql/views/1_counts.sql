{{/* After a change to any view, or to a formula that one uses, raise viewsVersion. */}}
{{$metric := of "{metric:String}"}}
{{$audited := print (namedHLL "{metric:String}") " AND day >= " sealed}}
{{$range := " AND site = {site:String} AND day BETWEEN {from:Date} AND {to:Date}"}}

CREATE OR REPLACE VIEW {{name "metrics"}} AS
SELECT metric, JSONExtractString(definition, 'kind') AS kind, definition, metric_id
FROM (SELECT name AS metric, body AS definition, id AS metric_id FROM ({{template "current"}}) WHERE kind = 'metric' AND body != '');

CREATE OR REPLACE VIEW {{name "metric_scores"}} AS {{template "scores" $metric}};

CREATE OR REPLACE VIEW {{name "metric_uniques"}} AS SELECT site, day, key, uniques FROM ({{template "uniques" $metric}});

CREATE OR REPLACE VIEW {{name "metric_uniques_range"}} AS
{{template "union" (print $metric $range " AND key IN if(empty({keys:Array(String)}), [''], {keys:Array(String)})")}};

CREATE OR REPLACE VIEW {{name "metric_error"}} AS {{template "errors" $audited}};

CREATE OR REPLACE VIEW {{name "metric_accuracy"}} AS
SELECT site, day, {{template "accuracy"}} FROM ({{template "errors" $audited}}) GROUP BY site, day;

CREATE OR REPLACE VIEW {{name "metric_members"}} AS {{template "members" $metric}};

CREATE OR REPLACE VIEW {{name "metric_month"}} AS {{template "month" (print $metric " AND key = {key:String}")}};

{{/* Days past retention come from their final rollups. */}}
{{$keys := print $range " AND key != ''"}}
CREATE OR REPLACE VIEW {{name "top_n"}} AS
SELECT row_number() OVER (ORDER BY total DESC, key DESC) AS rank, key, total AS score
FROM (
    SELECT key, sum(score) AS total
    FROM (
        SELECT key, score FROM ({{template "scores" (print $metric $keys)}})
        UNION ALL
        SELECT key, score FROM ({{template "rollups" (print (named "{metric:String}") " AND day < " sealed $keys)}})
    )
    GROUP BY key HAVING total > 0
    ORDER BY total DESC, key DESC LIMIT {n:UInt64}
)
ORDER BY rank;

CREATE OR REPLACE VIEW {{name "uv_daily"}} AS
SELECT site, day, key AS page, toUInt64(sum(views)) AS pv, sum(visitors) AS uv
FROM (
    SELECT site, day, key, score AS views, toUInt64(0) AS visitors FROM ({{template "scores" (of "'views'")}})
    UNION ALL
    SELECT site, day, key, 0, uniques FROM ({{template "uniques" (of "'visitors'")}})
)
GROUP BY site, day, key;

CREATE OR REPLACE VIEW {{name "uv_range"}} AS
SELECT uniques AS uv
FROM ({{template "union" (print (of "'visitors'") $range " AND key IN if(empty({pages:Array(String)}), [''], {pages:Array(String)})")}});

CREATE OR REPLACE VIEW {{name "uv_error"}} AS
SELECT site, day, key AS page, exact, approx, error, within_bound, alarm FROM ({{template "errors" (of "'visitors'")}});

CREATE OR REPLACE VIEW {{name "uv_accuracy"}} AS
SELECT site, day, {{template "accuracy"}} FROM ({{template "errors" (of "'visitors'")}}) GROUP BY site, day;

CREATE OR REPLACE VIEW {{name "likes_daily"}} AS
SELECT site, day, key AS item, score FROM ({{template "scores" (print (of "'likes'") " AND key != ''")}});

CREATE OR REPLACE VIEW {{name "attendance_daily"}} AS
SELECT site, day, key AS place, members AS users FROM ({{template "members" (of "'attendance'")}});

CREATE OR REPLACE VIEW {{name "attendance_month"}} AS
SELECT member AS user, days, first_day, longest_streak, full_month FROM ({{template "month" (print (of "'attendance'") " AND key = ''")}});
