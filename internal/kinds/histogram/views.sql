{{/*
The quantile q is the amount of rank ceil(q * count), less a hair as 0.07 * 100 is over 7 in floats.
The mean of its interval stands for it, and both are in that interval, which is under 1% wide.
*/}}
CREATE OR REPLACE VIEW {{name "breakdown_quantiles"}} AS
SELECT {{template "group's labels"}}, toUInt64(ranks[-1]) AS count, arraySum(intervals.3) / count AS mean,
    arrayMap(i -> intervals[i].3 / intervals[i].2,
        arrayMap(q -> arrayFirstIndex(rank -> rank >= q * count * (1 - 1e-12), ranks), {at:Array(Float64)})) AS quantiles
FROM (
    SELECT {{template "group"}}, arraySort(groupArray((piece, amounts, amounts_sum))) AS intervals, arrayCumSum(intervals.2) AS ranks
    FROM (
        SELECT {{template "group"}}, piece, sum(total) AS amounts, sum(total_sum) AS amounts_sum
        FROM ({{template "in groups" dict "Rows" (include "intervals to break down" .) "Columns" "piece, total, total_sum"}})
        WHERE NOT throwIf(arrayMin({at:Array(Float64)}) < 0 OR arrayMax({at:Array(Float64)}) > 1, 'at takes numbers from 0 to 1')
        GROUP BY {{template "group"}}, piece
    )
    GROUP BY {{template "group"}}
)
WHERE {{template "sealed days can answer" (include "any time will do" .)}};
