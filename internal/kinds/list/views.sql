{{define "items"}}
SELECT site, key, member AS id, fromUnixTimestamp64Micro(min(micros), 'UTC') AS ts, max(latest).2 AS author, max(latest).3 AS text
FROM {{from "items"}} WHERE {{.}}
GROUP BY site, key, member
{{end}}

CREATE OR REPLACE VIEW {{name "list_items"}} AS {{template "items" askedAtAll}};

CREATE OR REPLACE VIEW {{name "comments"}} AS
SELECT site, key AS item, id, ts, author AS user, text FROM ({{template "items" (metricAtAll "comments")}});

{{/*
A cursor is an item's place in the order, as text that sorts the same way. New items cannot shift it.
Of one time, the longer id is the newer, so that 10 follows 9.
*/}}
{{define "cursor"}}
lower(concat(leftPad(hex({{.Micros}} + 86400000000), 14, '0'), leftPad(hex(length({{.ID}})), 4, '0'), hex({{.ID}}))) AS cursor
{{end}}

{{define "only after the cursor"}}WHERE {after:String} = '' OR cursor < {after:String}{{end}}

{{/* So that texts are read only for the page. */}}
{{define "item is on the page"}}
member GLOBAL IN (
    SELECT member
    FROM (
        SELECT member, {{template "cursor" dict "Micros" "min(micros)" "ID" "member"}}
        FROM {{from "items"}} WHERE {{where askedAtAll "site is asked" "key is asked"}} GROUP BY member
    ) AS {{alias}}
    {{template "only after the cursor"}}
    ORDER BY cursor DESC LIMIT {n:UInt64}
)
{{end}}

CREATE OR REPLACE VIEW {{name "list_page"}} AS
SELECT id, ts, author, text, {{template "cursor" dict "Micros" "toUnixTimestamp64Micro(ts)" "ID" "id"}}
FROM ({{template "items" (where askedAtAll "site is asked" "key is asked" "item is on the page")}})
ORDER BY cursor DESC;
