{{define "ids"}}[{{range $i, $id := .}}{{if $i}}, {{end}}{{$id}}{{end}}]::Array(UInt64){{end}}
ALTER TABLE {{local "scores"}} DELETE WHERE has({{template "ids" .}}, metric_id);
ALTER TABLE {{local "sketches"}} DELETE WHERE has({{template "ids" .}}, metric_id);
ALTER TABLE {{local "bitmaps"}} DELETE WHERE has({{template "ids" .}}, metric_id);
ALTER TABLE {{local "checkpoints"}} DELETE WHERE has({{template "ids" .}}, metric_id);
ALTER TABLE {{local "expirations"}} DELETE WHERE has({{template "ids" .}}, metric_id);
ALTER TABLE {{local "rejections"}} DELETE WHERE hasAll({{template "ids" .}}, metric_ids);
