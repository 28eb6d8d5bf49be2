{{/* The dot of these is a deletion; see the package erasure. */}}

{{define "members are covered"}}{{template "row is covered" .}} AND {{template "revision is among" .Members}}{{end}}

{{/* Only the words that may hold an erased id are taken apart. */}}
{{define "erased bits"}}
arraySum(
    bit -> if({{template "is erased" dict "Text" "toString(word * 64 + bit)" "Of" .}}, bitShiftLeft(toUInt64(1), bit), toUInt64(0)),
    bitPositionsToArray(if({{template "is among" dict "Text" "toString(word)" "Hashes" .Words "Of" .}}, bits, toUInt64(0))))
{{end}}

{{define "pack may hold an erased id"}}
{{template "members are covered" .}} AND {{template "is among" dict "Text" "toString(bucket)" "Hashes" .Buckets "Of" .}}
{{end}}

{{define "is not erased"}}member -> NOT {{template "is erased" dict "Text" "toString(member)" "Of" .}}{{end}}
