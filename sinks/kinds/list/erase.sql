{{/* See sql/erase.sql. An item's id has the role 1 if it has no author, and else 2. */}}
{{define "item's author"}}latest.2{{end}}

{{define "ids in items"}}
SELECT id, {{template "in its role"}}, {{template "as of its version" "latest.1"}}
FROM {{local "items"}}
ARRAY JOIN [key, member, {{template "item's author"}}] AS id, [0, if({{template "item's author"}} = '', 1, 2), 3] AS found_role
{{end}}

{{define "erase from items"}}
{{$author := include "item's author" nil}}
DELETE WHERE {{template "version is covered" dict "Version" "latest.1" "Of" .}} AND (
    {{template "key is erased" .}}
    OR if({{$author}} = '', {{template "revision is among" .Members}}, {{template "revision is among" .Items}})
        AND {{template "is erased" dict "Text" "member" "Of" .}}
    OR {{template "revision is among" .Authors}} AND {{template "is erased" dict "Text" $author "Of" .}}
)
{{end}}
