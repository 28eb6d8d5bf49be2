{{/* A version's lowest bit says whether the member was added. */}}
{{define "present"}}
SELECT site, key, member, max(version) AS latest FROM {{from "memberships"}} WHERE {{.}}
GROUP BY site, key, member HAVING bitAnd(toUInt8(latest), 1)
{{end}}

{{define "since"}}fromUnixTimestamp64Micro({{template "version's micros" "latest"}}, 'UTC') AS since{{end}}

CREATE OR REPLACE VIEW {{name "set_members"}} AS SELECT site, key, member, {{template "since"}} FROM ({{template "present" askedAtAll}});

CREATE OR REPLACE VIEW {{name "followers"}} AS
SELECT site, key AS target, member AS user FROM ({{template "present" (metricAtAll "followers")}});

CREATE OR REPLACE VIEW {{name "online_users"}} AS SELECT site, member AS user FROM ({{template "present" (metricAtAll "online")}});

{{define "keys in order"}}{keys:Array(String)}{{end}}
{{define "rows of the keys"}}{{from "memberships"}} WHERE key IN {keys:Array(String)}{{end}}

{{/* One pass by member: versions[i] is its latest event in the ith key. A difference is the first key less the rest. */}}
CREATE OR REPLACE VIEW {{name "set_algebra"}} AS
SELECT member
FROM (
    SELECT member,
        arrayMap(v -> bitAnd(toUInt8(v), 1), maxForEach(arrayMap(k -> if(k = key, version, 0), {{template "keys in order"}}))) AS within
    FROM {{template "rows of the keys"}} AND {{askedAtAll}} AND site = {site:String} AND {{template "op is known"}}
    GROUP BY member
)
WHERE CASE
    WHEN {op:String} = 'union' THEN has(within, 1)
    WHEN {op:String} = 'intersection' THEN NOT has(within, 0)
    ELSE within[1] AND arraySum(within) = 1
END;
