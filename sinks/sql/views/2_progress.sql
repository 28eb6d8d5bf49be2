CREATE OR REPLACE VIEW {{name "gaps"}} AS
SELECT topic_name AS topic, partition, {{offset "position"}} AS first_offset, lost AS records, arraySort(groupUniqArray(metric)) AS metrics,
    min(first_seen) AS noticed_at
FROM (
    SELECT min(topic) AS topic_name, source_id, partition, position, metric_id, max(records) AS lost, min(written_at) AS first_seen
    FROM {{from "expirations"}} GROUP BY source_id, partition, position, metric_id
) AS {{alias}}
JOIN {{name "revisions"}} USING metric_id
GROUP BY topic_name, source_id, partition, position, lost;

{{/* One outcome of each of a checkpoint's days. The dot is its place among the 26 bytes that the package tally packs for a day. */}}
{{define "daily outcomes"}}arrayMap(start -> reinterpretAsUInt64(substring(packed, start + {{.}}, 8)), starts){{end}}

{{/* A checkpoint with no days has all its outcomes under the last day that had begun when it was written, as in tally.Unpack. */}}
{{define "outcomes as one day"}}
concat(reinterpretAsFixedString(toUInt16(toDate(written + toIntervalHour(14)))), reinterpretAsFixedString(all_counted),
    reinterpretAsFixedString(all_rejected), reinterpretAsFixedString(all_repeats))
{{end}}

{{define "sum of own days"}}arraySum(arrayFilter((n, day) -> day > 0 AND day < until, {{.}}, tallied_days)){{end}}

{{/*
Each live revision's checkpoints, with the outcomes of the days that are still its own. The first of a checkpoint's days stands
for all earlier ones too. If an update has taken only some of those, they are mixed, and nothing tells how many events are its own.
*/}}
{{define "revisions' tallies"}}
WITH range(0, length(packed), 26) AS starts, ifNull(toUInt16(next_day), 0) AS until
SELECT metric, metric_id, source_id, partition, next_day IS NULL AS newest, reached, written,
    all_counted + all_ignored + all_rejected AS events,
    arrayMap(start -> reinterpretAsUInt16(substring(packed, start + 1, 2)), starts) AS tallied_days,
    {{template "daily outcomes" 3}} AS daily_counted,
    if(newest, all_counted, {{template "sum of own days" "daily_counted"}}) AS own_counted,
    if(newest, all_rejected, {{template "sum of own days" (include "daily outcomes" 11)}}) AS own_rejected,
    if(newest, all_repeats, {{template "sum of own days" (include "daily outcomes" 19)}}) AS own_repeats,
    if(toUInt16(first_day) < until AND until <= tallied_days[1], tallied_days[1], 0) AS last_mixed_day,
    arraySum(arrayFilter((n, day) -> day > 0 AND day <= last_mixed_day, daily_counted, tallied_days)) AS mixed_counted
FROM (
    SELECT metric_id, source_id, partition, latest.1 AS reached, latest.2 AS all_counted, latest.3 AS all_ignored,
        latest.4 AS all_rejected, latest.5 AS written, latest.6 AS all_repeats,
        if(latest.7 = '', {{template "outcomes as one day"}}, latest.7) AS packed
    FROM (
        SELECT metric_id, source_id, partition, max((position, counted, ignored, rejected, written_at, repeats, days)) AS latest
        FROM {{from "checkpoints"}} GROUP BY metric_id, source_id, partition
    )
) AS {{alias}}
JOIN {{name "revisions"}} USING metric_id
{{end}}

{{/*
How far each metric has read each partition, and with what outcomes. The newest revision gives the position. It ignores the events
of earlier days, so those come from the revisions that have the days. Mixed days count as they first did, unless the newest has more.
*/}}
CREATE OR REPLACE VIEW {{name "checkpoint_index"}} AS
SELECT metric, revision_id, source_id, partition, position, checkpointed_at, rejected, repeats,
    greatest(placed, mixed + arraySum(arrayFilter((n, day) -> day > mixed_until, newest_counted, newest_days))) AS counted,
    toUInt64(greatest(0, toInt64(read) - toInt64(counted + rejected))) AS ignored
FROM (
    SELECT metric, source_id, partition, maxIf(metric_id, newest) AS revision_id, maxIf(reached, newest) AS position,
        maxIf(written, newest) AS checkpointed_at, maxIf(events, newest OR own_counted + own_rejected + mixed_counted > 0) AS read,
        sum(own_counted) AS placed, sum(own_rejected) AS rejected, sum(own_repeats) AS repeats,
        max(mixed_counted) AS mixed, argMax(last_mixed_day, mixed_counted) AS mixed_until,
        anyIf(daily_counted, newest) AS newest_counted, anyIf(tallied_days, newest) AS newest_days
    FROM ({{template "revisions' tallies"}})
    GROUP BY metric, source_id, partition
    HAVING max(newest)
);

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
    argMax(metrics, beat_at) AS last_metrics, argMax(held, beat_at) AS last_held,
    argMax(trouble, beat_at) AS last_trouble, argMax(stopped, beat_at) AS last_stopped,
    argMax(patience_seconds, beat_at) AS last_patience_seconds,
    argMaxIf(ends, beat_at, notEmpty(ends)) AS last_ends, argMaxIf(ends, beat_at, notEmpty(ends) AND old) AS old_ends
FROM {{from "heartbeats"}} WHERE beat_at > now64() - toIntervalHour(1)
GROUP BY worker_id, source_id;
