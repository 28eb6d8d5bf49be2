{{$kept := where asked "day is kept"}}

CREATE OR REPLACE VIEW {{name "metric_scores"}} AS {{template "scores" $kept}};

CREATE OR REPLACE VIEW {{name "daily_scores"}} AS
{{template "live or rolled up" dict "Columns" "key, score" "Live" (include "scores" $kept) "RolledUp" (include "rollups" asked)}};

{{$ranked := where asked "site is asked" "day is asked" "key is no total"}}
{{$rankedDays := include "live or rolled up" (dict "Columns" "key, score" "Quick" "false"
    "Live" (include "scores" (where $ranked "day is kept")) "RolledUp" (include "rollups" $ranked))}}
CREATE OR REPLACE VIEW {{name "top_n"}} AS
SELECT row_number() OVER (ORDER BY total DESC, key DESC) AS rank, key, total AS score
FROM (
    SELECT key, sum(score) AS total
    FROM ({{$rankedDays}})
    GROUP BY key HAVING total > 0
    ORDER BY total DESC, key DESC LIMIT {n:UInt64}
)
ORDER BY rank;

CREATE OR REPLACE VIEW {{name "likes_daily"}} AS
SELECT site, day, key AS item, score FROM ({{template "scores" (where (metric "likes") "day is kept" "key is no total")}});

CREATE OR REPLACE VIEW {{name "breakdown_scores"}} AS
SELECT {{template "group's labels"}}, sum(total) AS score,
    toDecimal128(score, 9) / assumeNotNull(intExp10(arrayElement({{template "scales by metric"}}, {metric:String}))) AS value
FROM ({{template "in groups" dict "Rows" (include "scores to break down" .) "Columns" "total"}})
WHERE {{template "sealed days can answer" (include "any time will do" .)}}
GROUP BY {{template "group"}};
