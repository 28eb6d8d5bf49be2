{{/* The audit expects a smaller error of the estimator likelihood, so a rollup says which one gave its uniques. */}}
{{range .Lacking "rollups" "by_likelihood"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS by_likelihood Bool;
{{end}}
