{{/*
A view that cannot give the right figure fails. A guard is a condition that is true, or else an error. It is a scalar subquery,
which ClickHouse works out before it reads a row, so it also fails where no row is left to read. A view needs each only once.
*/}}

{{/*
Rows chooses the rollups of the days and keys that the view would have to leave out if they are sealed, and Remedy ends the message.
Metric, if given, replaces the view's parameter. Going by its first kept day spares reading any row while no day is sealed.
*/}}
{{define "no sealed day is left out"}}
(
    SELECT throwIf(count() > 0, 'the figures would be wrong, as they need the detail of days that retention has sealed; '
        || 'detail_from in the view metrics is the first day that has it; {{or .Remedy "ask for no earlier day"}}')
    FROM {{from "rollups"}}
    WHERE {{.Rows}} AND toUInt16(day) < {{template "first kept day of" (or .Metric "{metric:String}")}}
) = 0
{{end}}
