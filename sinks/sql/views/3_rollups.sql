{{$metric := named "{metric:String}"}}
{{$audited := namedHLL "{metric:String}"}}

CREATE OR REPLACE VIEW {{name "rollup_days"}} AS
SELECT metric, day, last_rolled_at AS rolled_at, last_ended AS ended, toBool(day < assumeNotNull({{sealed}})) AS final
FROM ({{template "rolled"}}) AS {{alias}} JOIN {{name "metrics"}} USING metric_id;

CREATE OR REPLACE VIEW {{name "metric_rollup"}} AS SELECT site, day, key, score, uniques, members FROM ({{template "rollups" $metric}});

CREATE OR REPLACE VIEW {{name "metric_rollup_error"}} AS {{template "rollup errors" $audited}};

CREATE OR REPLACE VIEW {{name "metric_rollup_accuracy"}} AS
SELECT site, day, {{template "accuracy"}} FROM ({{template "rollup errors" $audited}}) GROUP BY site, day;

CREATE OR REPLACE VIEW {{name "rollup_accuracy"}} AS
SELECT site, day, {{template "accuracy"}} FROM ({{template "rollup errors" (named "'visitors'")}}) GROUP BY site, day;

CREATE OR REPLACE VIEW {{name "rollup_uv"}} AS
SELECT * EXCEPT (approx, precision)
FROM (
    SELECT site, day, key AS page, toUInt64(sum(views)) AS pv, sum(visitors) AS uv, if(max(bits) > 0, sum(audit), NULL) AS exact,
        uv AS approx, max(bits) AS precision, {{template "verdict"}}
    FROM (
        SELECT site, day, key, score AS views, toUInt64(0) AS visitors, toUInt64(0) AS audit, toUInt8(0) AS bits
        FROM ({{template "rollups" (named "'views'")}})
        UNION ALL
        SELECT site, day, key, 0, uniques, members, {{template "audit precision"}} FROM ({{template "rollups" (named "'visitors'")}})
    )
    GROUP BY site, day, key
);

CREATE OR REPLACE VIEW {{name "rollup_attendance"}} AS
SELECT site, day, key AS place, members AS users FROM ({{template "rollups" (named "'attendance'")}});

CREATE OR REPLACE VIEW {{name "rollup_top"}} AS
SELECT metric, site, day, toUInt64(place) AS rank, entry.2 AS key, entry.1 AS score
FROM (
    SELECT metric, site, day, entries
    FROM (SELECT metric_id, site, day, argMax(top, (mass, written_at)) AS entries
        FROM {{from "rankings"}} GROUP BY metric_id, site, day) AS {{alias}}
    JOIN {{name "metrics"}} USING metric_id
)
ARRAY JOIN entries AS entry, arrayEnumerate(entries) AS place;
