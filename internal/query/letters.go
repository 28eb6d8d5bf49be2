package query

import (
	"cmp"
	"context"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/internal/base/spelling"
)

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
		SELECT replaceRegexpAll(d.reason, '` + spelling.QuotedInReason + `', '\\1\\2') AS reason, count() AS records,
			max(rejected_at) AS latest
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

// Letter is a row of the view dead_letters.
type Letter struct {
	Letter, Topic, Reason, Key, Payload, Headers string
	Partition                                    int32
	Offset                                       int64
	Metrics                                      []string
	RejectedAt                                   time.Time
	RecordTime                                   *time.Time
}

// OpenLetters passes on the dead letters that a corrected copy could still mend: not those that have one, or are past retention.
func (db *DB) OpenLetters(ctx context.Context, reason string, each func(*Letter) error) error {
	rows, err := db.conn.Query(hiddenDeadline{ctx}, `
		SELECT letter, topic, reason, key, payload, headers, partition, offset, metrics, rejected_at, record_time FROM dead_letters
		WHERE position(reason, @reason) > 0 AND payload != '' AND NOT endsWith(reason, '; sent again')
			AND NOT arrayAll(part -> position(part, 'past retention.days') > 0, splitByString('; ', reason))`,
		clickhouse.Named("reason", reason))
	if err != nil {
		return db.explain(err)
	}
	defer rows.Close()
	for rows.Next() {
		var l Letter
		err := rows.Scan(&l.Letter, &l.Topic, &l.Reason, &l.Key, &l.Payload, &l.Headers, &l.Partition, &l.Offset, &l.Metrics,
			&l.RejectedAt, &l.RecordTime)
		if err != nil {
			return db.explain(err)
		}
		if err := each(&l); err != nil {
			return err
		}
	}
	return db.explain(cmp.Or(rows.Err(), ctx.Err()))
}
