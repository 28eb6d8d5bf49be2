{{/*
For a WITH clause over the query "ranks". It names the result estimate. A sketch whose codes are all filled in gets Redis's PFCOUNT,
and any other the likeliest count. The file estimate.go has the same formulas.
Inside an if, ClickHouse would work out each part again for each use of it, so an array chooses.
The cap keeps a saturated sketch, whose estimate is infinite, within Int64.
*/}}
{{define "estimate"}}
    {{template "likeliest count"}}, {{template "PFCOUNT"}},
    toUInt64(least([likeliest, pfcount][1 + is_filled] + 0.5, 9e18)) AS estimate
{{end}}

{{/* Adds what an estimate needs to a query that has merged and p. It has two steps, as an alias is planned again for each use. */}}
{{define "ranks"}}
WITH {{template "chances by rank"}}
SELECT *, hits, chances, unseen
FROM (WITH {{template "codes by rank"}} SELECT *, exp2(p) AS m, is_filled, present, covered FROM ({{.}}))
{{end}}

{{/*
By rank, how many registers have a code of either sort present. In a sketch with both sorts, some of those are covered: they are below
a filled register's rank, so they would be present in any case, and tell nothing.
*/}}
{{define "codes by rank"}}
    0x1000000 AS seen_bit,
    bitmapMax(merged) < seen_bit AS is_filled,
    bitmapMin(merged) < seen_bit AND NOT is_filled AS is_mixed,
    bitmapToArray(bitmapSubsetInRange(merged, toUInt32(0), seen_bit)) AS filled,
    bitmapBuild(arrayMap(code -> bitOr(code, seen_bit), filled)) AS filled_as_seen,
    if(is_mixed, bitmapToArray(bitmapAndnot(merged, filled_as_seen)), bitmapToArray(merged)) AS each_once,
    arrayReduce('countResample(0, 51, 1)', arrayMap(code -> bitShiftRight(bitAnd(code, bitNot(seen_bit)), p), each_once)) AS present,
    if(is_mixed, arrayReduce('countResample(1, 52, 1)', arrayMap(code -> bitShiftRight(code, p), filled)), []) AS covered
{{end}}

{{/*
For each rank up to the highest: how many codes some member has hit, and the chance that a member hits a given one.
The chance that a further member hits a code that is not present is unseen. Its last term is for the ranks above, if there are any.
*/}}
{{define "chances by rank"}}
    arrayLastIndex(n -> n > 0, present) AS top,
    arrayResize(present, top) AS reached,
    reached - arrayResize(covered, top) AS hits,
    arrayMap(r -> exp2(-least(r + p, 64)), arrayEnumerate(reached)) AS chances,
    arraySum((n, chance) -> (m - n) * chance, reached, chances) + if(top + p < 65, exp2(-top), 0) AS unseen
{{end}}

{{/* The sums are Ertl's sigma, less its first term, which is in unseen, and his tau. They have no terms where they do not matter. */}}
{{define "PFCOUNT"}}
    1 - present[1] / m AS empty_share,
    1 - present[65 - p] / m AS open_share,
    arraySum(k -> pow(empty_share, exp2(k + 1)) * exp2(k), range(if(is_filled, 25, 0))) AS sigma,
    (1 - open_share - arraySum(k -> pow(1 - pow(open_share, exp2(-k)), 2) * exp2(-k), range(1, if(open_share < 1, 40, 1)))) / 3 AS tau,
    m / (2 * log(2)) / (unseen + sigma + tau * exp2(p - 64)) AS pfcount
{{end}}

{{/*
It is the n at which the sum of hit * chance / (exp(n * chance) - 1) equals unseen. The sinh stands in for expm1, which ClickHouse lacks.
That sum falls as a power of n, from 1 to 1.64. So six steps by the power 0.7 come within three parts in 100,000.
*/}}
{{define "likeliest count"}}
    least(least(toFloat64(arraySum(hits)), m) / unseen, 9e18) AS first_guess,
    arrayFold((n, step) -> least(9e18, n * pow(
        arraySum((hit, chance) -> hit * chance / exp(n * chance / 2) / sinh(n * chance / 2), hits, chances) / 2 / unseen, 0.7)),
        range(if(is_filled, 0, 6)), first_guess) AS likeliest
{{end}}
