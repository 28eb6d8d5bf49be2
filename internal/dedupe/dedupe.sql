{{/* The dot has a trail, and the position before which its entries are wanted. The reader stops when it has enough. */}}
{{define "read event ids"}}
SELECT first_position, last_position, packed, steps FROM {{from "event_ids"}}
WHERE method_id = {{.Method}} AND source_id = {{.Source}} AND partition = {{.Partition}} AND first_position < {{.Before}}
ORDER BY last_position DESC
SETTINGS max_block_size = 64, max_threads = 1
{{end}}

{{/* The dot of these two is an age in seconds. */}}
{{define "find an old stretch"}}SELECT 1 FROM {{from "event_ids"}} WHERE written_at <= now() - {{.}} LIMIT 1{{end}}

{{define "list stretches"}}
SELECT method_id, source_id, partition, first_position, last_position, entries, toUInt32(written_at) FROM {{from "event_ids"}}
WHERE written_at <= now() - {{.}}
ORDER BY method_id DESC, source_id DESC, partition DESC, last_position DESC
{{end}}

{{/* The dot has, for some trails, the position before which their stretches go. */}}
{{define "delete stretches"}}
ALTER TABLE {{local "event_ids"}} DELETE
WHERE toUInt32(written_at) <= {{.Newest}} AND last_position < transform(cityHash64(method_id, source_id, toInt64(partition)),
    arrayMap((m, s, p) -> cityHash64(m, s, p), {{list .Methods}}::Array(UInt64), {{list .Sources}}::Array(UInt64), {{list .Partitions}}::Array(Int64)),
    {{list .Before}}::Array(Int64), toInt64(0));
{{end}}

{{define "list outgrown revisions"}}SELECT DISTINCT metric_id, source_id FROM {{from "shortfalls"}}{{end}}

{{/* The dot is a source. */}}
{{define "count the ids of a record"}}
SELECT sum(entries) / greatest(1, sum(last_position - first_position + 1)) FROM {{from "event_ids"}} WHERE source_id = {{.}}
{{end}}
