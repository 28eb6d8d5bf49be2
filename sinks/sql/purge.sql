{{$ids := print (list .) "::Array(UInt64)"}}
{{range $table := words "scores sketches bitmaps memberships items rollups rankings rolled checkpoints expirations log_ends"}}
ALTER TABLE {{local $table}} DELETE WHERE has({{$ids}}, metric_id);
{{end}}
ALTER TABLE {{local "rejections"}} DELETE WHERE hasAll({{$ids}}, metric_ids);
