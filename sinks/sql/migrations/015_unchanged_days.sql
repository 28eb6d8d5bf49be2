{{/* A large day's mark has a fingerprint of its members and sketches alone, which a view can check; see the package rollup. */}}
{{range .Lacking "rolled" "member_parts"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS member_parts UInt64;
{{end}}
