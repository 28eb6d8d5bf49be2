{{define "members"}}
{{template "select members" .}} FROM set_members(metric = @metric) WHERE site = @site AND key = @key {{template "order members" .}}
{{end}}

{{define "is member"}}
SELECT toBool(count()) AS present FROM set_members(metric = @metric) WHERE site = @site AND key = @key AND member = @member
{{end}}

{{define "set algebra"}}
{{template "select members" .}} FROM set_algebra(metric = @metric, site = @site, op = @op, keys = @keys) {{template "order members" .}}
{{end}}

{{define "page"}}
SELECT id, ts, author AS user, text, cursor FROM list_page(metric = @metric, site = @site, key = @key, after = @after, n = @limit)
{{end}}
