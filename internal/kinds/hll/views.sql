{{$kept := where asked "day is kept"}}
{{$hll := include "hll is asked" .}}
{{$unchanged := include "day is unchanged for" "{metric:String}"}}
{{$errors := include "errors of kept days" (dict "Rows" (where $hll "day is kept") "Unchanged" $unchanged)}}
{{$rollupErrors := include "rollup errors" $hll}}
{{$dailyErrors := include "errors of all days" $unchanged}}

{{define "columns of errors"}}key, exact, approx, error, within_bound, alarm, precision, estimator{{end}}

{{define "errors of kept days"}}
{{template "from either" dict "Columns" (include "columns of errors" .) "Unchanged" .Unchanged
    "Live" (include "errors" .Rows) "RolledUp" (include "rollup errors" .Rows)}}
{{end}}

{{/* The dot is true of an unchanged day. */}}
{{define "errors of all days"}}
{{$hll := include "hll is asked" .}}
{{template "live or rolled up" dict "Columns" (include "columns of errors" .) "Unchanged" .
    "Live" (include "errors" (where $hll "day is kept")) "RolledUp" (include "rollup errors" $hll)}}
{{end}}

{{define "key is among keys"}}key IN if(empty({keys:Array(String)}), [''], {keys:Array(String)}){{end}}
{{define "key is among pages"}}key IN if(empty({pages:Array(String)}), [''], {pages:Array(String)}){{end}}

CREATE OR REPLACE VIEW {{name "metric_uniques"}} AS SELECT site, day, key, uniques FROM ({{template "uniques" $kept}});

CREATE OR REPLACE VIEW {{name "metric_uniques_range"}} AS
{{template "union" dict "Rows" (where asked "site is asked" "day is asked" "key is among keys")}};

CREATE OR REPLACE VIEW {{name "days_without_ids"}} AS
SELECT DISTINCT site, day, key FROM {{from "sketches"}} WHERE {{$kept}} AND NOT audited;

CREATE OR REPLACE VIEW {{name "metric_error"}} AS {{$errors}};

CREATE OR REPLACE VIEW {{name "metric_accuracy"}} AS {{template "accuracy by day" $errors}};

CREATE OR REPLACE VIEW {{name "metric_rollup_error"}} AS {{$rollupErrors}};

CREATE OR REPLACE VIEW {{name "metric_rollup_accuracy"}} AS {{template "accuracy by day" $rollupErrors}};

CREATE OR REPLACE VIEW {{name "daily_uniques"}} AS
{{template "live or rolled up" dict "Columns" "key, uniques" "Live" (include "uniques" $kept) "RolledUp" (include "rollups" asked)}};

CREATE OR REPLACE VIEW {{name "daily_error"}} AS {{$dailyErrors}};

CREATE OR REPLACE VIEW {{name "daily_accuracy"}} AS {{template "accuracy by day" $dailyErrors}};

{{/* These two are for the questions, which find the unchanged days themselves. */}}
{{$askedErrors := include "errors of all days" (include "day is given as unchanged" .)}}

CREATE OR REPLACE VIEW {{name "error_index"}} AS {{$askedErrors}};

CREATE OR REPLACE VIEW {{name "accuracy_index"}} AS {{template "accuracy by day" $askedErrors}};

{{define "sketches of groups"}}
SELECT {{template "group"}}, groupBitmapOrState(codes) AS merged, max(precision) AS p
FROM ({{template "in groups" dict "Rows" (include "sketches to break down" .) "Columns" "precision, codes"}})
GROUP BY {{template "group"}}
{{end}}

CREATE OR REPLACE VIEW {{name "breakdown_uniques"}} AS
SELECT {{template "group's labels"}}, value
FROM (
    WITH {{template "estimate"}}
    SELECT {{template "group"}}, estimate AS value
    FROM ({{template "ranks" (include "sketches of groups" .)}})
    UNION ALL
    {{template "in groups" dict "Rows" (include "estimates to break down" .) "Columns" "uniques"}}
)
WHERE {{template "sealed days can answer" (include "sealed uniques can answer" .)}};

{{define "sketches of windows"}}
SELECT last_day, width, groupBitmapOrState(sketch) AS merged, max(bits) AS p, max(is_lost) AS unknown
FROM ({{template "in each window" (include "sketches by day" .)}})
GROUP BY last_day, width
{{end}}

CREATE OR REPLACE VIEW {{name "active_uniques"}} AS
WITH {{template "estimate"}}
SELECT toDate(toUInt16(last_day)) AS day, width AS days, estimate + if(unknown, NULL, 0) AS active
FROM ({{template "ranks" (include "sketches of windows" .)}});

{{/* The rest are for the default metric visitors, some with the default metric views beside it. */}}
{{$visitorErrors := include "errors of kept days" (dict
    "Rows" (where (metric "visitors") "day is kept") "Unchanged" (include "day is unchanged for" "'visitors'"))}}

{{/* Views and Visitors are queries of scores and of uniques. */}}
{{define "views beside visitors"}}
SELECT site, day, key AS page, toUInt64(sum(views)) AS pv, sum(visitors) AS uv
FROM (
    SELECT site, day, key, score AS views, toUInt64(0) AS visitors FROM ({{.Views}})
    UNION ALL
    SELECT site, day, key, 0, uniques FROM ({{.Visitors}})
)
GROUP BY site, day, key
{{end}}

{{/* The two may have their own retention, and a day with only one of them would seem to have none of the other. */}}
{{define "day is kept for views and visitors" -}}
toUInt16(day) >= greatest({{template "first kept day of" "'views'"}}, {{template "first kept day of" "'visitors'"}})
{{- end}}

CREATE OR REPLACE VIEW {{name "uv_daily"}} AS
{{template "views beside visitors" dict
    "Views" (include "scores" (where (metric "views") "day is kept for views and visitors"))
    "Visitors" (include "uniques" (where (metric "visitors") "day is kept for views and visitors"))}};

CREATE OR REPLACE VIEW {{name "uv_range"}} AS
SELECT uniques AS uv
FROM ({{template "union" dict "Metric" "'visitors'" "Rows" (where (metric "visitors") "site is asked" "day is asked" "key is among pages")}});

CREATE OR REPLACE VIEW {{name "uv_error"}} AS
SELECT site, day, key AS page, exact, approx, error, within_bound, alarm FROM ({{$visitorErrors}});

CREATE OR REPLACE VIEW {{name "uv_accuracy"}} AS {{template "accuracy by day" $visitorErrors}};

CREATE OR REPLACE VIEW {{name "rollup_accuracy"}} AS {{template "accuracy by day" (include "rollup errors" (metric "visitors"))}};

CREATE OR REPLACE VIEW {{name "rollup_uv"}} AS
SELECT * EXCEPT (approx, precision, estimator)
FROM (
    SELECT site, day, key AS page, toUInt64(sum(views)) AS pv, sum(visitors) AS uv, if(max(bits) > 0, sum(audit), NULL) AS exact,
        uv AS approx, max(bits) AS precision, {{template "estimator" "max(likely)"}} AS estimator, {{template "verdict"}}
    FROM (
        SELECT site, day, key, score AS views, toUInt64(0) AS visitors, toUInt64(0) AS audit, toUInt8(0) AS bits, false AS likely
        FROM ({{template "rollups" (metric "views")}})
        UNION ALL
        SELECT site, day, key, 0, uniques, members, {{template "audit precision"}}, by_likelihood
        FROM ({{template "rollups" (metric "visitors")}})
    )
    GROUP BY site, day, key
);

{{$both := "['views', 'visitors']"}}
CREATE OR REPLACE VIEW {{name "daily_uv"}} AS
{{template "views beside visitors" dict
    "Views" (include "live or rolled up" (dict "Columns" "key, score" "Metric" "'views'" "Metrics" $both
        "Live" (include "scores" (metric "views")) "RolledUp" (include "rollups" (metric "views"))))
    "Visitors" (include "live or rolled up" (dict "Columns" "key, uniques" "Metric" "'visitors'" "Metrics" $both
        "Live" (include "uniques" (metric "visitors")) "RolledUp" (include "rollups" (metric "visitors"))))}};
