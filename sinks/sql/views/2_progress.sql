CREATE OR REPLACE VIEW {{name "dead_letters"}} AS
SELECT topic, partition, {{offset "position"}} AS offset, reasons AS reason, bytes AS payload, record_key AS key, rejected_at
FROM (
    SELECT topic_name AS topic, * FROM (
        SELECT min(topic) AS topic_name, partition, position, arrayStringConcat(arraySort(groupUniqArray(reason)), '; ') AS reasons,
            any(payload) AS bytes, any(key) AS record_key, min(written_at) AS rejected_at
        FROM {{from "rejections"}}
        WHERE hasAny(metric_ids, (SELECT groupArray(metric_id) FROM {{name "metrics"}}))
        GROUP BY source_id, partition, position
    )
);

CREATE OR REPLACE VIEW {{name "gaps"}} AS
SELECT topic_name AS topic, partition, {{offset "position"}} AS first_offset, lost AS records, arraySort(groupArray(metric)) AS metrics,
    min(first_seen) AS noticed_at
FROM (
    SELECT min(topic) AS topic_name, source_id, partition, position, metric_id, max(records) AS lost, min(written_at) AS first_seen
    FROM {{from "expirations"}} GROUP BY source_id, partition, position, metric_id
) AS {{alias}}
JOIN {{name "metrics"}} USING metric_id
GROUP BY topic_name, source_id, partition, position, lost;

CREATE OR REPLACE VIEW {{name "progress"}} AS
SELECT metric, sum(tally.2) AS counted, sum(tally.3) AS ignored, sum(tally.4) AS rejected, max(tally.5) AS checkpointed_at
FROM (
    SELECT metric_id, max((position, counted, ignored, rejected, written_at)) AS tally
    FROM {{from "checkpoints"}} GROUP BY metric_id, source_id, partition
) AS {{alias}}
JOIN {{name "metrics"}} USING metric_id
GROUP BY metric;

{{/* ClickHouse knows the first and last day of each month without reading its rows, unless there is a condition. */}}
{{define "months"}}
{{range $i, $table := words "scores sketches bitmaps"}}{{if $i}} UNION ALL {{end}}
SELECT min(day) AS low, max(day) AS high FROM {{from $table}} {{$}} GROUP BY toYYYYMM(day)
{{end}}
{{end}}

{{/*
A producer with a wrong clock can fill a day years ahead, so last_day is one that has begun somewhere on Earth, if any has.
Rows are read only when this month has days of both sorts.
*/}}
{{$begun := "toDate(now() + INTERVAL 14 HOUR, 'UTC')"}}
{{$mixed := printf "(SELECT count() FROM (%s) WHERE low <= %[2]s AND high > %[2]s) > 0" (include "months" "") $begun}}
CREATE OR REPLACE VIEW {{name "stored_days"}} AS
SELECT min(low) AS first_day, if(first_day > {{$begun}}, max(high), maxIf(high, high <= {{$begun}})) AS last_day,
    assumeNotNull({{sealed}}) AS detail_from
FROM (
    {{template "months" ""}}
    UNION ALL
    {{template "months" (printf "WHERE %s AND day BETWEEN toStartOfMonth(%[2]s) AND %[2]s" $mixed $begun)}}
    UNION ALL
    SELECT day AS low, day AS high FROM {{from "rolled"}}
);

CREATE OR REPLACE VIEW {{name "metric_days"}} AS
SELECT DISTINCT day
FROM (
    {{range $i, $table := words "scores sketches bitmaps"}}{{if $i}} UNION ALL {{end}}
    SELECT DISTINCT day FROM {{from $table}} WHERE {{of "{metric:String}"}}
    {{end}}
);

CREATE OR REPLACE VIEW {{name "sites"}} AS
SELECT DISTINCT site
FROM (
    {{range $i, $table := words "scores sketches bitmaps rollups"}}{{if $i}} UNION ALL {{end}}
    SELECT DISTINCT metric_id, day, site FROM {{from $table}} WHERE day BETWEEN {from:Date} AND {to:Date}
    {{end}}
)
WHERE metric_id IN (SELECT metric_id FROM {{name "metrics"}});
