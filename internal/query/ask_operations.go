package query

import (
	"context"

	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/table"
)

var storedDays = &Question{
	Name: "stored-days", Summary: "The first and the last day with figures, and the time of the last rollup", Command: NoCommand,
	SQL:     `SELECT first_day, last_day, (SELECT maxOrNull(rolled_at) FROM rollup_days) AS rolled_at FROM stored_days`,
	Columns: []Column{{"first_day", Date}, {"last_day", Date}, {"rolled_at", Time}},
	Panels:  []Panel{{Name: "days"}},
}

var sites = &Question{
	Name: "sites", Summary: "The sites that have daily figures", Command: NoCommand,
	SQL:     `SELECT site FROM sites(from = @from, to = @to) ORDER BY site LIMIT 1000`,
	Columns: []Column{{"site", Text}},
	Panels:  []Panel{{Name: "sites"}},
}

var deadLetters = &Question{
	Name: "dead-letters", Summary: "List rejected records, newest first", Command: TopLevel,
	Example: "dead-letters --summary\ndead-letters --reason 'page is missing' --limit 1000 --format json",
	Params: []Param{
		{Name: "reason", Default: "", Help: "only those whose reason contains this"},
		{Name: "limit", Default: uint64(20), Help: "rows at most"},
		{Name: "summary", Default: false, Help: "count them by reason"},
	},
	SQL: `
		{{if .summary}}
		SELECT replaceRegexpAll(d.reason, ' at byte [0-9]+', '') AS reason, count() AS records, max(rejected_at) AS latest
		FROM dead_letters AS d WHERE position(d.reason, @reason) > 0
		GROUP BY 1 ORDER BY records DESC LIMIT @limit
		{{else}}
		SELECT rejected_at, topic, partition, offset, reason,
			if(@for_people AND length(d.payload) > 120, leftUTF8(d.payload, 119) || '…', d.payload) AS payload
		FROM dead_letters AS d WHERE position(reason, @reason) > 0
		ORDER BY rejected_at DESC, offset DESC, partition LIMIT @limit
		{{end}}`,
	Columns: []Column{
		{"rejected_at", Time}, {"topic", Text}, {"partition", Integer}, {"offset", Integer}, {"reason", Text}, {"payload", Text},
		{"records", Integer}, {"latest", Time},
	},
	Panels: []Panel{{Name: "letters", Values: Values{"summary": true, "limit": uint64(6)}}},
}

var gaps = &Question{
	Name: "gaps", Summary: "The latest runs of records that expired before they were read", Command: NoCommand,
	SQL: `SELECT topic, partition, first_offset, records, metrics, noticed_at
		FROM gaps ORDER BY noticed_at DESC, topic, partition LIMIT 50`,
	Columns: []Column{
		{"topic", Text}, {"partition", Integer}, {"first_offset", Integer}, {"records", Integer},
		{"metrics", TextList}, {"noticed_at", Time},
	},
}

// Gaps answers the question of that name.
func (db *DB) Gaps(ctx context.Context) (table.Table, error) {
	return db.ask(ctx, gaps, nil, calendar.Always)
}
