-- What each revision remembers of the originals of corrected dead letters; see resend.Mark. It holds places in the log, and no id.
CREATE TABLE IF NOT EXISTS {{local "copy_marks"}} (
    source_id UInt64,
    partition Int32,
    letter String,
    part String,
    metric_id UInt64,
    position Int64
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (source_id, partition, letter, part, metric_id, position)
SETTINGS {{durable}};
{{distribute "copy_marks" "partition"}};

-- The streams for which dedupe forgot ids within its window, with the age in milliseconds at which it last did.
CREATE TABLE IF NOT EXISTS {{local "shortfalls"}} (
    metric_id UInt64,
    source_id UInt64,
    partition Int32,
    topic String,
    reach Int64,
    written_at DateTime('UTC') DEFAULT now()
) ENGINE = {{engine "ReplacingMergeTree" "written_at"}}
ORDER BY (metric_id, source_id, partition)
SETTINGS {{durable}};
{{distribute "shortfalls" "partition"}};

{{range .Lacking "rejections" "transcribed"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS transcribed Bool;
{{end}}
