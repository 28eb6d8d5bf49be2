{{/* A partition key cannot be altered. With this column a writer need not know which one a table has; see daily.sql. */}}
{{range $table := dailyTables}}
{{range $.Lacking $table "scattered"}}
ALTER TABLE {{name .}} ADD COLUMN IF NOT EXISTS {{template "column scattered"}};
{{end}}
{{end}}
