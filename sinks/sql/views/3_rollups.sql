CREATE OR REPLACE VIEW {{name "rollup_days"}} AS
SELECT metric, day, last_rolled_at AS rolled_at, last_ended AS ended, toBool(day < detail_from) AS final
FROM ({{template "rolled"}}) AS {{alias}} JOIN {{name "revisions"}} USING metric_id
WHERE ifNull(day < next_day, 1) AND toUnixTimestamp(last_rolled_at) > 0;

CREATE OR REPLACE VIEW {{name "metric_rollup"}} AS SELECT site, day, key, score, uniques, members FROM ({{template "rollups" asked}});

CREATE OR REPLACE VIEW {{name "rollup_top"}} AS
SELECT metric, site, day, toUInt64(place) AS rank, entry.2 AS key, entry.1 AS score
FROM (
    SELECT metric, site, day, entries
    FROM (SELECT metric_id, site, day, argMax(top, (mass, written_at)) AS entries
        FROM {{from "rankings"}} GROUP BY metric_id, site, day) AS {{alias}}
    JOIN {{name "revisions"}} USING metric_id
    WHERE ifNull(day < next_day, 1)
)
ARRAY JOIN entries AS entry, arrayEnumerate(entries) AS place;
