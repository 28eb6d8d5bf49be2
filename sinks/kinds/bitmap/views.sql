{{$kept := where asked "day is kept"}}

CREATE OR REPLACE VIEW {{name "metric_members"}} AS {{template "members" $kept}};

CREATE OR REPLACE VIEW {{name "daily_members"}} AS
{{template "live or rolled up" dict "Columns" "key, members" "Live" (include "members" $kept) "RolledUp" (include "rollups" asked)}};

CREATE OR REPLACE VIEW {{name "metric_month"}} AS {{template "month" (where $kept "key is asked")}};

{{/* These work on 64 integer ids at a time for as long as they can. An hll metric has members for its audited keys. */}}
{{$key := where $kept "site is asked" "key is asked"}}

{{define "a member is asked"}}{member:String} != ''{{end}}
{{define "day is not after those asked"}}day <= {to:Date}{{end}}
{{define "day is not after the last return"}}toInt32(day) <= toInt32({to:Date}) + arrayMax({after:Array(UInt16)}){{end}}
{{define "day and key are an operand"}}(day, key) IN arrayZip({days:Array(Date)}, {keys:Array(String)}){{end}}

CREATE OR REPLACE VIEW {{name "member_days"}} AS
SELECT DISTINCT day FROM ({{template "rows near the member" (where $key "a member is asked")}})
ARRAY JOIN bitPositionsToArray(bits) AS bit
WHERE {{template "member"}} = {member:String};

CREATE OR REPLACE VIEW {{name "member_streaks"}} AS
WITH
    arraySplit((d, step) -> step != 1, present, arrayDifference(arrayMap(d -> toInt32(d), present))) AS runs,
    arraySort(run -> (-length(run), run[1]), runs)[1] AS longest
SELECT {{template "member"}} AS member, length(present) AS days, length(longest) AS longest_streak, longest[1] AS streak_from,
    longest[-1] AS streak_to, if(toInt32(present[-1]) + 1 >= toInt32({to:Date}), length(runs[-1]), 0) AS current_streak
FROM ({{template "days of each member" (include "rows near the member" (where $key "day is asked"))}})
WHERE {member:String} = '' OR {member:String} = member;

CREATE OR REPLACE VIEW {{name "member_growth"}} AS
SELECT day, sum(bitCount(seen)) AS members, sum(bitCount(first_seen)) AS new, toUInt64(members - new) AS returning
FROM ({{template "arrivals" (where $key "day is not after those asked")}})
WHERE day >= {from:Date}
GROUP BY day;

{{/* Each word is filed under its own day as the cohort, and under the day n before as those who came back. */}}
CREATE OR REPLACE VIEW {{name "member_retention"}} AS
SELECT toDate(toUInt16(start)) AS day, n AS after_days, sum(bitCount(arrived)) AS new,
    sum(bitCount(bitAnd(arrived, back))) AS new_retained,
    sum(bitCount(present)) AS active, sum(bitCount(bitAnd(present, back))) AS active_retained
FROM (
    SELECT toInt32(day) - later * n AS start, n, groupBitOrIf(first_seen, NOT later) AS arrived, groupBitOrIf(seen, NOT later) AS present,
        groupBitOrIf(seen, later) AS back
    FROM ({{template "arrivals" (where $key "day is not after the last return")}})
    ARRAY JOIN
        arrayFlatten(arrayMap(days -> [days, days], arrayDistinct({after:Array(UInt16)}))) AS n,
        arrayFlatten(arrayMap(days -> [0, 1], arrayDistinct({after:Array(UInt16)}))) AS later
    WHERE start BETWEEN toInt32({from:Date}) AND toInt32({to:Date})
    GROUP BY start, n, name, uuid, word
    {{template "in bounded memory"}}
)
GROUP BY start, n
HAVING active > 0;

{{/* The operands are the pairs (days[i], keys[i]). A difference is the first less the rest. */}}
CREATE OR REPLACE VIEW {{name "member_algebra"}} AS
SELECT {{template "member"}} AS member
FROM (
    WITH arrayZip({days:Array(Date)}, {keys:Array(String)}) AS operands
    SELECT name, uuid, word, CASE
        WHEN {op:String} = 'union' THEN groupBitOr(merged_bits)
        WHEN {op:String} = 'intersection' THEN if(count() = length(arrayDistinct(operands)), groupBitAnd(merged_bits), 0)
        ELSE bitAnd(groupBitOrIf(merged_bits, (day, key) = operands[1]),
            bitNot(groupBitOrIf(merged_bits, has(arrayPopFront(operands), (day, key)))))
    END AS result
    FROM ({{template "merged" (include "member rows" (where $kept "site is asked" "day and key are an operand" "op is known"))}})
    GROUP BY name, uuid, word
    {{template "in bounded memory"}}
)
ARRAY JOIN bitPositionsToArray(result) AS bit;

{{/* The rest are for the default metric attendance. */}}
{{$attendance := where (metric "attendance") "day is kept"}}

CREATE OR REPLACE VIEW {{name "attendance_daily"}} AS
SELECT site, day, key AS place, members AS users FROM ({{template "members" $attendance}});

CREATE OR REPLACE VIEW {{name "attendance_month"}} AS
SELECT member AS user, days, first_day, longest_streak, full_month FROM ({{template "month" (where $attendance "key is the total")}});

CREATE OR REPLACE VIEW {{name "rollup_attendance"}} AS
SELECT site, day, key AS place, members AS users FROM ({{template "rollups" (metric "attendance")}});
