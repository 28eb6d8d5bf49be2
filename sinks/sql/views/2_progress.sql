CREATE OR REPLACE VIEW {{name "gaps"}} AS
SELECT topic_name AS topic, partition, {{offset "position"}} AS first_offset, lost AS records, arraySort(groupUniqArray(metric)) AS metrics,
    min(first_seen) AS noticed_at
FROM (
    SELECT min(topic) AS topic_name, source_id, partition, position, metric_id, max(records) AS lost, min(written_at) AS first_seen
    FROM {{from "expirations"}} GROUP BY source_id, partition, position, metric_id
) AS {{alias}}
JOIN {{name "revisions"}} USING metric_id
GROUP BY topic_name, source_id, partition, position, lost;

{{/* What a revision's checkpoint says of one outcome, which is at the dot in each of its days. The package tally packs those. */}}
{{define "tally of own days"}}arraySum(arrayMap(entry -> reinterpretAsUInt64(substring(entry, {{.}}, 8)), own_days)){{end}}

{{/*
How far each metric has read each partition, and with what outcomes. The newest revision gives the position. It ignores
the events of earlier days, so those are taken from the revisions that have the days.
*/}}
CREATE OR REPLACE VIEW {{name "checkpoint_index"}} AS
SELECT metric, maxIf(metric_id, newest) AS revision_id, source_id, partition, maxIf(reached, newest) AS position,
    sum(if(newest, all_counted, {{template "tally of own days" 3}})) AS counted,
    sum(if(newest, all_rejected, {{template "tally of own days" 11}})) AS rejected,
    sum(if(newest, all_repeats, {{template "tally of own days" 19}})) AS repeats,
    toUInt64(greatest(0, toInt64(maxIf(all_events, newest OR notEmpty(own_days))) - toInt64(counted + rejected))) AS ignored,
    maxIf(written, newest) AS checkpointed_at
FROM (
    SELECT metric, metric_id, source_id, partition, next_day IS NULL AS newest, latest.1 AS reached, latest.2 AS all_counted,
        latest.2 + latest.3 + latest.4 AS all_events, latest.4 AS all_rejected, latest.5 AS written, latest.6 AS all_repeats,
        arrayFilter(entry -> reinterpretAsUInt16(substring(entry, 1, 2)) BETWEEN 1 AND toInt32(ifNull(toUInt16(next_day), 0)) - 1,
            arrayMap(i -> substring(latest.7, 26 * i + 1, 26), range(intDiv(length(latest.7), 26)))) AS own_days
    FROM (
        SELECT metric_id, source_id, partition, max((position, counted, ignored, rejected, written_at, repeats, days)) AS latest
        FROM {{from "checkpoints"}} GROUP BY metric_id, source_id, partition
    ) AS {{alias}}
    JOIN {{name "revisions"}} USING metric_id
)
GROUP BY metric, source_id, partition
HAVING max(newest);

CREATE OR REPLACE VIEW {{name "progress"}} AS
SELECT metric, sum({{alias}}.counted) AS counted, sum({{alias}}.ignored) AS ignored, sum({{alias}}.rejected) AS rejected,
    max({{alias}}.checkpointed_at) AS checkpointed_at, sum({{alias}}.repeats) AS repeats
FROM {{name "checkpoint_index"}} AS {{alias}}
GROUP BY metric;

{{/*
What health is judged by, beside the streams: the metrics and sources that are not retired, and about how many days have events.
A source's body is the JSON of a Source.
*/}}
CREATE OR REPLACE VIEW {{name "registry_index"}} AS
WITH groupArrayIf(name, kind = 'retired' AND body = 'true') AS retired,
    groupArrayIf((name, toString(id)), kind = 'metric' AND body != '') AS all_metrics,
    arrayFilter(source -> NOT has(retired, JSONExtractString(source.2, 'id')), groupArrayIf((name, body), kind = 'source')) AS sources
SELECT arraySort(arrayFilter(metric -> NOT has(retired, metric.2), all_metrics).1) AS metrics,
    sources.1 AS source_names, sources.2 AS source_bodies, now64() AS now,
    assumeNotNull((SELECT uniqExact(day) FROM {{from "milestones"}})) AS days
FROM ({{template "current"}});

{{/* Each worker's last word on each source, of the past hour. The first ends are the last that it saw, and the second a while older. */}}
CREATE OR REPLACE VIEW {{name "heartbeat_index"}} AS
WITH beat_at <= now64() - toIntervalSecond(patience_seconds) AS old
SELECT source_id, max(beat_at) AS last_at, maxIf(beat_at, trouble = '') AS counted_at,
    argMax(metrics, beat_at) AS last_metrics, argMax(trouble, beat_at) AS last_trouble, argMax(stopped, beat_at) AS last_stopped,
    argMax(patience_seconds, beat_at) AS last_patience_seconds,
    argMaxIf(ends, beat_at, notEmpty(ends)) AS last_ends, argMaxIf(ends, beat_at, notEmpty(ends) AND old) AS old_ends
FROM {{from "heartbeats"}} WHERE beat_at > now64() - toIntervalHour(1)
GROUP BY worker_id, source_id;
