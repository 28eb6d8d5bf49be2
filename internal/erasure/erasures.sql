{{/* What is stored about erasures. The file erase.sql carries them out. */}}

{{/* A restore reads this from the old database, which may be of a version that has no column scope. */}}
{{define "list erasures"}}
SELECT id, source_ids, ends, spared_paths, concat('', '', COLUMNS('^scope$')), erased_at
FROM {{from "erasures"}} ORDER BY erased_at, id LIMIT 1 BY id
{{end}}

{{define "read erased hashes"}}SELECT id, hashes, lengths FROM {{from "erasures"}} WHERE id IN {{list .}}::Array(UInt64){{end}}

{{define "read returns"}}SELECT DISTINCT erasure_id, hash, metric_id, toUInt16(day) FROM {{from "returns"}}{{end}}

{{/* No TTL does this, as a restore needs a backup's returns however old they are. */}}
{{define "return is old"}}toDate(written_at) < today() - 9{{end}}

{{define "find old returns"}}SELECT 1 FROM {{from "returns"}} WHERE {{template "return is old"}} LIMIT 1{{end}}

{{define "delete old returns"}}
ALTER TABLE {{local "returns"}} DELETE WHERE {{template "return is old"}} SETTINGS mutations_sync = 1, allow_nondeterministic_mutations = 1;
{{end}}

{{define "read the secret"}}
SELECT kind, name, epoch, id, body, schema_version FROM {{from "registry"}} WHERE kind = 'secret' ORDER BY epoch DESC, id DESC LIMIT 1
{{end}}
