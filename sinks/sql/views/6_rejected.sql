{{/* Of a row of rejections. */}}
{{define "letter's hash"}}cityHash64(source_id, partition, position, event){{end}}

{{/*
How many rows of dead_letters wait for each metric, among the rejections by some revisions, or by all if none is named.
It serves the health check, so it reads no payload, and makes no group for each letter. It counts them in buckets, which can go to disk.
*/}}
CREATE OR REPLACE VIEW {{name "rejection_index"}} AS
SELECT arrayElement({{template "names"}}, indexOf({{template "ids"}}, any(some_id))) AS metric,
    sum(letters) AS events, max(last_written_at) AS last_rejected_at
FROM (
    WITH {{template "letter's hash"}} AS letter, arrayJoin(metric_ids) AS id
    SELECT sipHash64(transform(id, {{template "ids"}}, {{template "names"}}, '')) AS metric_hash,
        toUInt8(letter % 256) AS bucket, any(id) AS some_id, uniqExact(letter) AS letters, max(written_at) AS last_written_at
    FROM (
        SELECT source_id, partition, position, event, day, metric_ids, written_at FROM {{from "rejections"}}
        WHERE topic != '' AND (empty({ids:Array(UInt64)}) OR hasAny(metric_ids, {ids:Array(UInt64)}))
    )
    WHERE {{template "rejection stands"}} AND (letter, metric_hash) GLOBAL NOT IN (
        SELECT {{template "letter's hash"}}, arrayJoin(metric_ids) FROM {{from "rejections"}} WHERE topic = ''
    )
    GROUP BY metric_hash, bucket
    {{template "in bounded memory"}}
)
GROUP BY metric_hash;
