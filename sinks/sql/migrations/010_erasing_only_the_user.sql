{{/* Where an erasure's ids are users', as the package erasure writes it. It is empty in the erasures of earlier versions. */}}
{{range .Lacking "erasures" "scope"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS scope String;
{{end}}

{{/*
A running total counts from the position since, which is 0 unless its key was erased. That is in the sorting key,
so that no merge lets a total from before an erasure take the place of one from after it.
*/}}
{{define "key of scores"}}metric_id, day, source_id, partition, site, key{{end}}
{{define "key of score_cells"}}metric_id, day, source_id, partition, site, cityHash64(key), period, combination, key{{end}}
{{define "key of histograms"}}{{template "key of scores"}}, piece{{end}}
{{define "key of histogram_cells"}}{{template "key of score_cells"}}, piece{{end}}
{{range $table := words "scores score_cells histograms histogram_cells"}}
{{range $.Lacking $table "since"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS since Int64
    {{if eq (name .) (local $table)}}, MODIFY ORDER BY ({{include (print "key of " $table) nil}}, since){{end}};
{{end}}
{{end}}

{{/*
A combination's counts go on through an erasure, so naming its user again would tie the earlier ones to them too.
With the number of erased texts in the sorting key, no merge lets the label of a user who comes back replace the erased one.
*/}}
{{range .Lacking "labels" "erased_texts"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS erased_texts UInt8
    {{if eq (name .) (local "labels")}}, MODIFY ORDER BY (metric_id, day, combination, erased_texts){{end}};
{{end}}

{{/* All but the writers read this column in place of body, so a grant can keep the secret from them. */}}
{{define "column readable_body" -}}
readable_body String MATERIALIZED if(kind = 'secret', if(JSONHas(body, 'secret'), 'kept', 'id_secret'), body)
{{- end}}
{{range .Lacking "registry" "readable_body"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS {{template "column readable_body"}};
{{end}}

-- A metric has counted an erased id on this day, from a later record than the erasure. Sweeps, which end after a week, leave it there.
CREATE TABLE IF NOT EXISTS {{local "returns"}} (
    erasure_id UInt64,
    hash UInt64,
    metric_id UInt64,
    day Date,
    written_at DateTime('UTC') DEFAULT now()
) ENGINE = {{engine "ReplacingMergeTree"}}
ORDER BY (erasure_id, hash, metric_id, day)
SETTINGS {{durable}};
{{distribute "returns" "hash"}};

-- The key by which a sweep that is under way names ids in its statements. Like schema_versions, this is each server's own.
CREATE TABLE IF NOT EXISTS {{name "sweep_keys"}} (
    id UInt64,
    k0 UInt64,
    k1 UInt64,
    written_at DateTime('UTC') DEFAULT now()
) ENGINE = ReplacingMergeTree
ORDER BY id
TTL written_at + INTERVAL 2 DAY;
