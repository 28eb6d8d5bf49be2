{{/* The steps between a stretch's entries compress, once they no longer lie among its hashes; see the package dedupe. */}}
{{define "column steps"}}steps String CODEC(ZSTD(1)){{end}}
{{range .Lacking "event_ids" "steps"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS {{template "column steps"}};
{{end}}
