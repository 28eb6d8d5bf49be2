{{/* What both a restore and a repartition do. The dot of the first two is a table. */}}
{{define "attach table"}}ATTACH TABLE {{name .}}{{end}}

{{define "reload table"}}
DETACH TABLE {{name .}} SYNC;
{{template "attach table" .}};
{{end}}

{{/* Copied parts have new names, which could by chance be those that a mark has for other rows. */}}
{{define "forget the marks' parts"}}ALTER TABLE {{local "rolled"}} UPDATE parts = 0 WHERE 1 SETTINGS mutations_sync = 1;
{{end}}
