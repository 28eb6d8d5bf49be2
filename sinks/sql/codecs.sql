{{/*
How the columns that take most of the disk are compressed. The dot is a shape's; see daily.sql.
A combination is a hash that comes again only under another key, so it compresses only in large blocks.
*/}}
{{define "zstd"}}{{if not .Former}} CODEC(ZSTD(1)){{end}}{{end}}

{{define "columns of a cell" -}}
metric_id UInt64, day Date, site String, key String{{template "zstd" .}}, period Int32{{template "zstd" .}},
combination UInt64{{if not .Former}} CODEC(ZSTD(3)) SETTINGS (min_compress_block_size = 1048576){{end}}
{{- end}}

{{define "column score"}}score Int64{{if not .Former}} CODEC(T64, LZ4){{end}}{{end}}
{{define "column as_of"}}as_of Int64{{if not .Former}} CODEC(T64('bit'), LZ4){{end}}{{end}}
