{{/*
The first two readers stored names as they were sent, and later ones store them tidy. Once a metric has a revision of a later reader,
its earlier revisions are respelled: their rows stay as they are, and whatever compares names reads them tidy.
*/}}

{{/* The dot is a definition. */}}
{{define "reader tidies"}}JSONExtractUInt({{.}}, 'reader') >= 3{{end}}

{{/* The dot is some text. The function Respell of the package spelling does the same. */}}
{{define "respelled" -}}
{{$padding := `\\x00\\t-\\r\\x85\\pZ\xE2\x80\x8B\xEF\xBB\xBF` -}}
{{$pad := printf "[%s]" $padding -}}
{{$hex := "[0-9a-fA-F]{4}" -}}
multiIf(
    match({{.}}, '^{{$pad}}*{{$hex}}{{$hex}}-{{$hex}}-{{$hex}}-{{$hex}}-{{$hex}}{{$hex}}{{$hex}}{{$pad}}*$'),
    lower(extract({{.}}, '[-0-9a-fA-F]+')),
    match({{.}}, '^[^!-~]|[^!-~]$|[^ -~]'),
    normalizeUTF8NFC(toValidUTF8(replaceRegexpOne({{.}}, '^{{$pad}}*([\\s\\S]*[^{{$padding}}]){{$pad}}*$', '\\1'))),
    {{.}})
{{- end}}

{{/* The dot is some text that is a UUID in capitals, and so is found without a search. */}}
{{define "is a UUID in capitals"}}(length({{.}}) = 36 AND upper(toString(toUUIDOrZero({{.}}))) = {{.}}){{end}}

{{define "revision is respelled"}}metric_id IN {{template "respelled ids"}}{{end}}

{{/*
A view takes its site, keys and filter as they are stored. A question has its own form of the view's query, in which it looks through
the sorts of Names that the metric has untidy. This is true of a Column that passes a Test, in either spelling.
*/}}
{{define "either spelling" -}}
{{if untidy .Names -}}
({{.Column}} {{.Test}} OR {{template "revision is respelled"}} AND {{template "respelled" .Column}} {{.Test}})
{{- else}}{{.Column}} {{.Test}}{{end}}
{{- end}}

{{/* The dot is site or key. */}}
{{define "in one spelling"}}{{if untidy .}}{{template "respelled" .}}{{else}}{{.}}{{end}}{{end}}
