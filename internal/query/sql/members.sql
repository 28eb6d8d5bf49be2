{{define "key"}}metric = @metric, site = @site, key = @key{{end}}

{{define "calendar"}}
SELECT toDate(@from) + number AS day, toBool(day IN (SELECT day FROM member_days({{template "key"}}, member = @member) WHERE day BETWEEN @from AND @to)) AS present
FROM (SELECT arrayJoin(range(toUInt16(toDate(@to) - toDate(@from) + 1))) AS number) ORDER BY day
{{end}}

{{define "streaks"}}
SELECT member AS user, days, longest_streak, streak_from, streak_to, current_streak
FROM member_streaks({{template "key"}}, from = @from, to = @to, member = @member)
ORDER BY longest_streak DESC, days DESC, user LIMIT @limit
{{end}}

{{/* A day that has not come yet is left out, as nobody could have returned on it. */}}
{{define "retention"}}
SELECT day, after_days, {{if .active}}active AS users, active_retained{{else}}new AS users, new_retained{{end}} AS retained, round(retained / users, 4) AS rate
FROM member_retention({{template "key"}}, from = @from, to = @to, after = @after)
WHERE users > 0 AND toInt32(day) + after_days <= toInt32(toDate(@latest))
ORDER BY day, after_days
{{end}}

{{define "growth"}}
SELECT day, members AS users, new, returning FROM member_growth({{template "key"}}, from = @from, to = @to) ORDER BY day
{{end}}

{{/* A list of members, or their number. */}}
{{define "select members"}}SELECT {{if .count}}count() AS count{{else}}member{{end}}{{end}}
{{define "order members"}}{{if not .count}}ORDER BY member LIMIT @limit{{end}}{{end}}

{{define "bitmap algebra"}}
{{template "select members" .}} FROM member_algebra(metric = @metric, site = @site, op = @op, days = @days, keys = @keys) {{template "order members" .}}
{{end}}

{{define "full attendance"}}
{{template "select members" .}}{{if not .count}} AS user{{end}}
FROM member_algebra(metric = @metric, site = @site, op = 'intersection', days = @days, keys = arrayWithConstant({{len .days}}, @key))
{{template "order members" .}}
{{end}}
