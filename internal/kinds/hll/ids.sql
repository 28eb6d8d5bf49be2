{{/*
The views of members also read those that an hll metric keeps for its audit. These guard them; see sinks/sql/guards.sql.
A metric of another kind has no sketches, and so passes.
*/}}

{{/*
How each day keeps its ids. There are none under audit.ids none, or for a key that is not audited.
An import ends the audit of a total too, but that still has the ids of its events.
*/}}
{{define "ids by day"}}
SELECT day, multiIf(has({{template "ids that keep no members"}}, metric_id) OR key != '' AND NOT audited, 'none',
    has({{template "ids that hash members"}}, metric_id), 'hashed', 'plain') AS kept_as
FROM {{from "sketches"}} WHERE {{.}}
{{end}}

{{/* Rows chooses the days whose members are compared. Named, if given, is true when the view is asked about one member. */}}
{{define "ids can be matched"}}
{{$remedy := or .Remedy "ask for other days"}}
(
    SELECT throwIf(countIf(kept_as = 'none') > 0, 'the figures would be wrong, as some days have no ids: audit.ids is none, '
            || 'or the key is not audited; the view days_without_ids lists them; {{$remedy}}')
        + throwIf(uniqExactIf(kept_as, kept_as != 'none') > 1, 'the figures would be wrong, as audit.ids changed between these days, '
            || 'so that ids do not match; the view revisions says when; {{$remedy}}')
        + throwIf({{or .Named 0}} AND countIf(kept_as = 'hashed') > 0,
            'no member can be found by its id, as audit.ids is hashed on these days; ask for other days, or of a bitmap metric')
    FROM ({{template "ids by day" .Rows}})
) = 0
{{end}}

{{define "some day has readable ids"}}
(
    SELECT throwIf(count() > 0 AND countIf(kept_as = 'plain') = 0,
        'no member can be found by its id, as audit.ids is none or hashed, or the key is not audited; ask a bitmap metric')
    FROM ({{template "ids by day" .}})
) = 0
{{end}}

{{/* A list of the days, as numbers, on which the members of the first day cannot be recognised. */}}
{{define "days with other ids"}}
(
    SELECT arrayFilter((day, way) -> way != first_way, all_days, ways)
    FROM (
        SELECT groupArray(toInt32(day)) AS all_days, groupArray(kept_as) AS ways, argMin(kept_as, day) AS first_way
        FROM ({{template "ids by day" .}})
    )
)
{{end}}
