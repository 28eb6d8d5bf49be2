{{define "read the checkpoints"}}
SELECT metric_id, source_id, partition, position, leader_epoch, topic_id, counted, ignored, rejected, repeats, days, written_at
FROM {{from "checkpoints"}}
ORDER BY position DESC, written_at DESC
LIMIT 1 BY metric_id, source_id, partition
{{end}}

{{define "read the progress"}}
SELECT revision_id, source_id, partition, position, counted, ignored, rejected, repeats, checkpointed_at FROM {{name "checkpoint_index"}}
{{end}}

{{define "read milestones"}}SELECT source_id, partition, toUInt16(day), toInt64(position) FROM {{from "milestones"}}{{end}}
