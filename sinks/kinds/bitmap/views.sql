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
SELECT toDate(toUInt16(start)) AS day, sum(bitCount(seen)) AS members, sum(bitCount(first_seen)) AS new,
    toUInt64(members - new) AS returning
FROM ({{template "arrivals" (where $key "day is not after those asked")}})
ARRAY JOIN all_days AS start, all_seen AS seen, all_first_seen AS first_seen
WHERE start >= toInt32({from:Date})
GROUP BY start
{{template "in bounded memory"}};

{{/* A day that is not in the list has the index 0, at which a list gives 0. */}}
CREATE OR REPLACE VIEW {{name "member_retention"}} AS
SELECT toDate(toUInt16(start)) AS day, n AS after_days, sum(bitCount(arrived)) AS new,
    sum(bitCount(bitAnd(arrived, back))) AS new_retained,
    sum(bitCount(present)) AS active, sum(bitCount(bitAnd(present, back))) AS active_retained
FROM (
    SELECT start, present, arrived, arrayJoin(arrayDistinct({after:Array(UInt16)})) AS n, all_seen[indexOf(all_days, start + n)] AS back
    FROM ({{template "arrivals" (where $key "day is not after the last return")}})
    ARRAY JOIN all_days AS start, all_seen AS present, all_first_seen AS arrived
    WHERE start BETWEEN toInt32({from:Date}) AND toInt32({to:Date})
)
GROUP BY start, n
{{template "in bounded memory"}};

{{/*
The operands are the pairs (days[i], keys[i]). A difference is the first less the rest.
It sorts its members, as a reader who may change no setting could not sort millions in bounded memory.
*/}}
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
);

CREATE OR REPLACE VIEW {{name "active_members"}} AS
SELECT toDate(toUInt16(last_day)) AS day, width AS days, if(unknown, NULL, counted) AS active
FROM (
    SELECT last_day, width, sumIf(members, ahead < back_after) AS counted, max(lost) AS unknown
    FROM ({{template "in each window" (include "members by return" .)}})
    GROUP BY last_day, width
);

{{/* These two find the days of many members at once, as a row of lists. The package query picks out each member's. */}}
{{$lookedUp := where (include "row is looked up" .) "key is asked" "day is asked"}}

CREATE OR REPLACE VIEW {{name "word_index"}} AS
SELECT {{template "version of the registry"}}, groupArray(metric_id) AS found_ids, groupArray(toUInt16(day)) AS found_days,
    groupArray(name) AS found_members, groupArray(word) AS found_words, groupArray(bits) AS found_bits
FROM {{from "bitmaps"}} WHERE {{$lookedUp}} AND name IN {names:Array(String)} AND word IN {words:Array(UInt64)};

CREATE OR REPLACE VIEW {{name "pack_index"}} AS
SELECT {{template "version of the registry"}}, groupArray(metric_id) AS found_ids, groupArray(toUInt16(day)) AS found_days,
    groupArray(member) AS found_members
FROM {{from "packs"}}
ARRAY JOIN arrayConcat(
    arrayMap(u -> toString(u), arrayFilter(u -> u IN {wanted_uuids:Array(UUID)}, uuids)),
    arrayFilter(n -> n IN {wanted_names:Array(String)}, names)) AS member
WHERE {{$lookedUp}} AND bucket IN {buckets:Array(UInt16)};

{{/* The rest are for the default metric attendance. */}}
{{$attendance := where (metric "attendance") "day is kept"}}

CREATE OR REPLACE VIEW {{name "attendance_daily"}} AS
SELECT site, day, key AS place, members AS users FROM ({{template "members" $attendance}});

CREATE OR REPLACE VIEW {{name "attendance_month"}} AS
SELECT member AS user, days, first_day, longest_streak, full_month FROM ({{template "month" (where $attendance "key is the total")}});

CREATE OR REPLACE VIEW {{name "rollup_attendance"}} AS
SELECT site, day, key AS place, members AS users FROM ({{template "rollups" (metric "attendance")}});
