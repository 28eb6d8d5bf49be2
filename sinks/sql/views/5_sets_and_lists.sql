{{$metric := named "{metric:String}"}}

{{define "present"}}
SELECT site, key, member, max(version) AS latest FROM {{from "memberships"}} WHERE {{.}}
GROUP BY site, key, member HAVING bitAnd(toUInt8(latest), 1)
{{end}}

{{define "since"}}fromUnixTimestamp64Micro(toInt64(bitShiftRight(latest, 75)) - 86400000000, 'UTC') AS since{{end}}

CREATE OR REPLACE VIEW {{name "set_members"}} AS SELECT site, key, member, {{template "since"}} FROM ({{template "present" $metric}});

CREATE OR REPLACE VIEW {{name "followers"}} AS SELECT site, key AS target, member AS user FROM ({{template "present" (named "'followers'")}});

CREATE OR REPLACE VIEW {{name "online_users"}} AS SELECT site, member AS user FROM ({{template "present" (named "'online'")}});

{{/* One pass by member: versions[i] is its latest event in the ith key. A difference is the first key less the rest. */}}
CREATE OR REPLACE VIEW {{name "set_algebra"}} AS
SELECT member
FROM (
    SELECT member, arrayMap(v -> bitAnd(toUInt8(v), 1), maxForEach(arrayMap(k -> if(k = key, version, 0), {keys:Array(String)}))) AS within
    FROM {{from "memberships"}}
    WHERE {{$metric}} AND site = {site:String} AND key IN {keys:Array(String)} AND {{template "known op"}}
    GROUP BY member
)
WHERE CASE
    WHEN {op:String} = 'union' THEN has(within, 1)
    WHEN {op:String} = 'intersection' THEN NOT has(within, 0)
    ELSE within[1] AND arraySum(within) = 1
END;

{{define "items"}}
SELECT site, key, member AS id, fromUnixTimestamp64Micro(min(micros), 'UTC') AS ts, max(latest).2 AS author, max(latest).3 AS text
FROM {{from "items"}} WHERE {{.}}
GROUP BY site, key, member
{{end}}

CREATE OR REPLACE VIEW {{name "list_items"}} AS {{template "items" $metric}};

CREATE OR REPLACE VIEW {{name "comments"}} AS
SELECT site, key AS item, id, ts, author AS user, text FROM ({{template "items" (named "'comments'")}});

{{/* A cursor is an item's place in the order, as text that sorts the same way. New items cannot shift it.
Of one time, the longer id is the newer, so that 10 follows 9. Texts are read only for the page. */}}
{{$list := print $metric " AND site = {site:String} AND key = {key:String}"}}
{{define "cursor"}}lower(concat(leftPad(hex({{index . 0}} + 86400000000), 14, '0'), leftPad(hex(length({{index . 1}})), 4, '0'), hex({{index . 1}}))) AS cursor{{end}}
{{define "page"}}
SELECT member FROM (SELECT member, {{template "cursor" (words "min(micros) member")}} FROM {{from "items"}} WHERE {{.}} GROUP BY member)
WHERE {after:String} = '' OR cursor < {after:String}
ORDER BY cursor DESC LIMIT {n:UInt64}
{{end}}
CREATE OR REPLACE VIEW {{name "list_page"}} AS
SELECT id, ts, author, text, {{template "cursor" (words "toUnixTimestamp64Micro(ts) id")}}
FROM ({{template "items" (print $list " AND member GLOBAL IN (" (include "page" $list) ")")}})
ORDER BY cursor DESC;
