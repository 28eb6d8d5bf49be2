{{/* Of the revision in the column id, the source in source_id, and the partition that the dot gives. */}}
{{define "stream number"}}cityHash64(id, source_id, toInt64({{.}})){{end}}

{{/*
For each stream that a newer revision has taken over, the position from which that one read the records again.
The partition -1 stands for those that were added later. It serves the view dead_letters alone.
*/}}
CREATE OR REPLACE VIEW {{name "restart_index"}} AS
SELECT (arrayPushFront(groupArray({{template "stream number" "place - 2"}}), 0), arrayPushFront(groupArray(start), 0)) AS parts
FROM (
    SELECT id, source_id, arrayPushFront(starts, 0) AS positions
    FROM (SELECT metric_id, source_id, starts FROM {{from "revision_places"}}) AS {{alias}}
    JOIN (SELECT r.metric_id AS id, r.next_id AS metric_id FROM {{name "revisions"}} AS r) AS older USING metric_id
)
ARRAY JOIN positions AS start, arrayEnumerate(positions) AS place;

{{define "restarts"}}(SELECT parts FROM {{name "restart_index"}}).1, (SELECT parts FROM {{name "restart_index"}}).2{{end}}

{{/* The revision id has the last word on a record, unless a newer one has read it again and the day is not known to be its own. */}}
{{define "rejection stands"}}
has({{template "ids"}}, id) AND (
    if(toUInt16(day) = 0, 65535, toUInt16(day)) < transform(id, {{template "ids"}}, {{template "next days"}}, toUInt32(0))
    OR position < transform({{template "stream number" "partition"}}, {{template "restarts"}},
        transform({{template "stream number" "-1"}}, {{template "restarts"}}, toInt64(9223372036854775807)))
)
{{end}}

{{/* An event has a row for each lane that rejected it. A row with no topic only says that it was sent again. */}}
CREATE OR REPLACE VIEW {{name "dead_letters"}} AS
WITH
    arraySort(arrayDistinct(arrayMap(id -> transform(id, {{template "ids"}}, {{template "names"}}, ''), ids))) AS rejecting,
    arrayFilter(metric -> NOT has(mended, sipHash64(metric)), rejecting) AS waiting
SELECT topic_name AS topic, partition, {{offset "position"}} AS offset,
    arrayStringConcat(reasons, '; ') || if(notEmpty(mended) AND empty(waiting), '; sent again', '') AS reason, bytes AS payload,
    record_key AS key, rejected_at, if(millis <= 0, NULL, fromUnixTimestamp64Milli(millis, 'UTC')) AS record_time, header_bytes AS headers,
    waiting AS metrics, concat(toString(source_id), '/', toString(partition), '/', toString(position),
        if(event = 0, '', concat('/', toString(event)))) AS letter, payload_bytes, event, frame_bytes AS frame,
    is_transcribed AS transcribed
FROM (
    WITH arrayFilter(id -> {{template "rejection stands"}}, metric_ids) AS standing
    SELECT source_id, partition, position, event, max(frame) AS frame_bytes, minIf(topic, topic != '') AS topic_name,
        argMax(transcribed, payload) AS is_transcribed,
        arraySort(arrayDistinct(groupArrayIf(reason, topic != ''))) AS reasons, max(payload) AS bytes, max(key) AS record_key,
        min(written_at) AS rejected_at, max(record_time) AS millis, max(headers) AS header_bytes, max(length(payload)) AS payload_bytes,
        groupArrayArray(standing) AS ids, groupArrayArrayIf(metric_ids, topic = '') AS mended
    FROM {{from "rejections"}}
    WHERE notEmpty(standing) OR topic = ''
    GROUP BY source_id, partition, position, event
    HAVING topic_name != ''
    {{template "in bounded memory"}}
);
