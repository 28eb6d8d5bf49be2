package bitmap

import "github.com/headcount/headcount/internal/kinds/kind"

const wordFigures kind.SQL = `{{template "figures of members" (include "integer members" .)}}`

const packFigures kind.SQL = `{{template "figures of members" (include "named members" .)}}`

// A sealed day keeps no members, and counts do not add up. So it keeps a count for each choice of none, one, two or all of
// the dimensions, which the bits of piece say. Of the combinations that agree in those, the lowest stands for all.
const sealCells kind.SQL = `
INSERT INTO {{name "rollup_cells"}} (metric_id, day, site, key, combination, piece, score, mass)
SELECT {{.Metric}}, day, site, key, lowest, piece, sum(bitCount(merged_bits)) AS members, {{template "generation" .}} + members
FROM (
    SELECT day, site, key, lowest, piece, groupBitOr(bits) AS merged_bits
    FROM ({{template "cell members" (where (include "in these days" .) "cell needs no time")}}) AS {{alias}}
    JOIN (
        SELECT piece, min(combination) AS lowest, arrayJoin(groupArray(combination)) AS joined
        FROM ({{template "labels" (include "in these days" .)}})
        ARRAY JOIN arrayFilter(n -> bitCount(n) <= 2 OR bitCount(n) = length(names), range(toUInt32(exp2(length(names))))) AS piece
        GROUP BY day, piece, arrayFilter((value, i) -> bitTest(piece, i - 1), values, arrayEnumerate(values))
    ) AS choices ON combination = joined
    GROUP BY day, site, key, lowest, piece, name, uuid, word
    {{template "in bounded memory"}}
)
GROUP BY day, site, key, lowest, piece`

const membersInWords kind.SQL = `
SELECT metric_id, day, site, key, if(name = '', toString(word * 64 + arrayJoin(bitPositionsToArray(bits))), name) AS id
FROM {{local .Table.Name}}
WHERE {{template "day is searched" .}} {{if .Hint}}AND (name != '' OR word IN sent_words){{end}}`

// A row that would be left empty goes, or its key would stay with no members.
const eraseFromWords kind.SQL = `
DELETE WHERE {{template "members are covered" .}}
    AND if(name = '', bits = {{template "erased bits" .}}, {{template "is erased" dict "Text" "name" "Of" .}}),
UPDATE bits = bitAnd(bits, bitNot({{template "erased bits" .}})) WHERE {{template "members are covered" .}} AND name = ''`

const membersInPacks kind.SQL = `
SELECT metric_id, day, site, key, arrayJoin(arrayConcat(arrayMap(u -> toString(u), uuids), names)) AS id
FROM {{local .Table.Name}}
WHERE {{template "day is searched" .}}
{{if .Hint}}AND (bucket IN sent_buckets{{with .Untidy}} OR {{template "revision is among" .}} AND notEmpty(names){{end}}){{end}}`

const eraseFromPacks kind.SQL = `
DELETE WHERE {{template "pack may hold an erased id" .}} AND length(uuids) + length(names) <= {{len .IDs}}
    AND NOT arrayExists({{template "is not erased" .}}, uuids) AND NOT arrayExists({{template "is not erased" .}}, names),
UPDATE uuids = arrayFilter({{template "is not erased" .}}, uuids), names = arrayFilter({{template "is not erased" .}}, names)
WHERE {{template "pack may hold an erased id" .}}`
