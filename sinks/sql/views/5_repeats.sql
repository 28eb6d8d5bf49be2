{{/* Only a metric's current revision counts here, so an update ends its row. */}}
CREATE OR REPLACE VIEW {{name "short_windows"}} AS
SELECT metric, topic, intDiv(min(latest_reach), 1000) AS reached_seconds, max(last_seen) AS noticed_at
FROM (
    SELECT metric_id, topic, argMax(reach, written_at) AS latest_reach, max(written_at) AS last_seen
    FROM {{from "shortfalls"}} GROUP BY metric_id, topic, partition
) AS {{alias}}
JOIN {{name "metrics"}} USING metric_id
GROUP BY metric, topic;
