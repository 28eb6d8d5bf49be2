{{/* A reserved combination is below 2^18, and its last two bits say which limit it is for. */}}
CREATE OR REPLACE VIEW {{name "overflows"}} AS
SELECT day, ['limits.combinations', 'limits.window_cells'][arrayJoin(limits)] AS setting,
    arrayReverseSort((name, n) -> n, dimension_names, counts)[1] AS dimension
FROM (
    SELECT day, groupUniqArrayIf(bitAnd(combination, 3), combination < 262144) AS limits, any(names) AS dimension_names,
        uniqExactForEach(values) AS counts
    FROM ({{template "labels" (where asked "day has overflowed")}})
    GROUP BY day
);

{{define "day has overflowed"}}day GLOBAL IN (SELECT day FROM {{from "labels"}} WHERE {{asked}} AND combination < 262144){{end}}

CREATE OR REPLACE VIEW {{name "days_without_sketches"}} AS SELECT site, day FROM ({{template "days without sketches" asked}});
