{{$kept := where asked "day is kept"}}

{{/* The rollup of an hll metric counts its erased members too. */}}
{{define "bitmap's day is unchanged"}}
arrayElement({{template "kinds by metric"}}, {metric:String}) = 'bitmap' AND {{template "day is unchanged for" "{metric:String}"}}
{{end}}

{{$members := include "members" $kept}}
{{$unchanged := include "bitmap's day is unchanged" .}}

CREATE OR REPLACE VIEW {{name "metric_members"}} AS
{{template "from either" dict "Columns" "key, members" "Live" $members "RolledUp" (include "rollups" $kept) "Unchanged" $unchanged}};

CREATE OR REPLACE VIEW {{name "daily_members"}} AS
{{template "live or rolled up" dict "Columns" "key, members" "Live" $members "RolledUp" (include "rollups" asked) "Unchanged" $unchanged}};

{{/* It is daily_members for the questions, which find the unchanged days themselves. */}}
CREATE OR REPLACE VIEW {{name "member_count_index"}} AS
{{template "live or rolled up" dict "Columns" "key, members" "Live" $members "RolledUp" (include "rollups" asked)
    "Quick" "false" "Unchanged" (include "day is given as unchanged" .)}};

CREATE OR REPLACE VIEW {{name "metric_month"}} AS {{template "month" dict "Rows" (where asked "key is asked")}};

{{/* These work on 64 integer ids at a time for as long as they can. An hll metric has members for its audited keys. */}}
{{$key := where asked "site is asked" "key is asked"}}

{{define "a member is asked"}}{member:String} != ''{{end}}
{{define "is the asked member" -}}
{{.}} = if(has({{template "metrics that tidy"}}, {metric:String}), {{template "respelled" "{member:String}"}}, {member:String})
{{- end}}
{{define "operands"}}arrayZip({days:Array(Date)}, {keys:Array(String)}){{end}}
{{define "day and key are an operand"}}(day, key) IN {{template "operands"}}{{end}}
{{define "day and key are the first operand"}}(day, key) = {{template "operands"}}[1]{{end}}
{{define "day and key are a later operand"}}has(arrayPopFront({{template "operands"}}), (day, key)){{end}}
{{define "number of operands"}}length(arrayDistinct({{template "operands"}})){{end}}

CREATE OR REPLACE VIEW {{name "member_days"}} AS
SELECT DISTINCT day FROM ({{template "rows near the member" (where $key "day is kept" "a member is asked")}})
ARRAY JOIN bitPositionsToArray(bits) AS bit
WHERE {{template "is the asked member" (include "member" .)}} AND {{template "some day has readable ids" (where $key "day is kept")}};

{{/* Under day_zone, some members are in tomorrow while others still have today to check in. */}}
{{define "day that a streak must reach" -}}
least(toInt32({to:Date}), arrayElement({{template "first open days by metric"}}, {metric:String}))
{{- end}}

CREATE OR REPLACE VIEW {{name "member_streaks"}} AS
WITH
    arraySplit((d, step) -> step != 1, present, arrayDifference(arrayMap(d -> toInt32(d), present))) AS runs,
    arraySort(run -> (-length(run), run[1]), runs)[1] AS longest
SELECT {{template "member"}} AS member, length(present) AS days, length(longest) AS longest_streak, longest[1] AS streak_from,
    longest[-1] AS streak_to,
    if(toInt32(present[-1]) + 1 >= {{template "day that a streak must reach"}}, length(runs[-1]), 0) AS current_streak
FROM ({{template "days of each member" (include "rows near the member" (where $key "day is kept" "day is asked"))}})
WHERE (NOT ({{template "a member is asked"}}) OR {{template "is the asked member" "member"}})
    AND {{template "members are whole" dict "Rows" (where $key "day is asked") "Named" (include "a member is asked" .)}};

{{$since := where $key "day is not before since"}}
{{$later := "give a later day as since"}}

CREATE OR REPLACE VIEW {{name "member_growth"}} AS
{{template "growth" dict "Rows" $key "Remedy" "the view member_growth_since looks back only to a day that you give"}};

CREATE OR REPLACE VIEW {{name "member_growth_since"}} AS {{template "growth" dict "Rows" $since "Remedy" $later}};

CREATE OR REPLACE VIEW {{name "member_retention"}} AS
{{template "returns" dict "Rows" $key "Remedy" "the view member_retention_since looks back only to a day that you give"}};

CREATE OR REPLACE VIEW {{name "member_retention_since"}} AS {{template "returns" dict "Rows" $since "Remedy" $later}};

{{$operands := where asked "site is asked" "day and key are an operand"}}

{{/*
The operands are the pairs (days[i], keys[i]). A difference is the first less the rest.
It sorts its members, as a reader who may change no setting could not sort millions in bounded memory.
*/}}
CREATE OR REPLACE VIEW {{name "member_algebra"}} AS
SELECT {{template "member"}} AS member
FROM (
    SELECT name, uuid, word, CASE
        WHEN {op:String} = 'union' THEN groupBitOr(merged_bits)
        WHEN {op:String} = 'intersection' THEN if(count() = {{template "number of operands"}}, groupBitAnd(merged_bits), 0)
        ELSE bitAnd(groupBitOrIf(merged_bits, {{template "day and key are the first operand"}}),
            bitNot(groupBitOrIf(merged_bits, {{template "day and key are a later operand"}})))
    END AS result
    FROM ({{template "merged" (include "member rows" (where $operands "day is kept" "op is known"))}})
    WHERE {{template "members are whole" dict "Rows" $operands}}
    GROUP BY name, uuid, word
)
ARRAY JOIN bitPositionsToArray(result) AS bit
ORDER BY member
{{template "in bounded memory"}};

CREATE OR REPLACE VIEW {{name "breakdown_members"}} AS
SELECT {{template "group's labels"}}, value
FROM (
    SELECT {{template "group"}}, sum(bitCount(merged_bits)) AS value
    FROM (
        SELECT {{template "group"}}, groupBitOr(bits) AS merged_bits
        FROM ({{template "in groups" dict "Rows" (include "members to break down" .) "Columns" "name, uuid, word, bits"}})
        GROUP BY {{template "group"}}, name, uuid, word
        {{template "in bounded memory"}}
    )
    GROUP BY {{template "group"}}
    UNION ALL
    SELECT {{template "group"}}, toUInt64(max(total))
    FROM ({{template "in groups" dict "Rows" (include "counts to break down" .) "Columns" "piece, asked_dimensions, total"}})
    WHERE piece = asked_dimensions
    GROUP BY {{template "group"}}
)
WHERE {{template "sealed days can answer" (include "sealed counts can answer" .)}};

CREATE OR REPLACE VIEW {{name "active_members"}} AS
SELECT toDate(toUInt16(last_day)) AS day, width AS days, if(unknown, NULL, counted) AS active
FROM (
    SELECT last_day, width, sumIf(members, ahead < back_after) AS counted, max(lost) AS unknown
    FROM ({{template "in each window" (include "members by return" .)}})
    GROUP BY last_day, width
)
WHERE {{template "ids can be matched" dict "Rows" (where (include "total is in a window" .) "day is kept")}};

{{/* The rest are for the default metric attendance. */}}
{{$attendance := where (metric "attendance") "day is kept"}}

CREATE OR REPLACE VIEW {{name "attendance_daily"}} AS
SELECT site, day, key AS place, members AS users
FROM ({{template "from either" dict "Columns" "key, members" "Live" (include "members" $attendance)
    "RolledUp" (include "rollups" $attendance) "Unchanged" (include "day is unchanged for" "'attendance'")}});

CREATE OR REPLACE VIEW {{name "attendance_month"}} AS
SELECT member AS user, days, first_day, longest_streak, full_month
FROM ({{template "month" dict "Metric" "'attendance'" "Rows" (where (metric "attendance") "key is the total")}});

CREATE OR REPLACE VIEW {{name "rollup_attendance"}} AS
SELECT site, day, key AS place, members AS users FROM ({{template "rollups" (metric "attendance")}});
