package query

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/internal/base/table"
)

// LetterFilter chooses dead letters.
type LetterFilter struct {
	Reason  string
	Limit   uint64
	Summary bool // count by reason
	Shorten bool // cut long payloads
}

// DeadLetters lists rejected records, newest first.
func (db *DB) DeadLetters(ctx context.Context, f LetterFilter) (table.Table, error) {
	sql := `SELECT rejected_at, topic, partition, offset, reason,
		if(@shorten AND length(d.payload) > 120, leftUTF8(d.payload, 119) || '…', d.payload) AS payload
		FROM dead_letters AS d WHERE position(reason, @reason) > 0 ORDER BY rejected_at DESC, offset DESC, partition LIMIT @limit`
	if f.Summary {
		sql = `SELECT replaceRegexpAll(d.reason, ' at byte [0-9]+', '') AS reason, count() AS records, max(rejected_at) AS latest
			FROM dead_letters AS d WHERE position(d.reason, @reason) > 0 GROUP BY 1 ORDER BY records DESC LIMIT @limit`
	}
	return db.Select(ctx, sql, clickhouse.Named("reason", f.Reason), clickhouse.Named("limit", f.Limit), clickhouse.Named("shorten", f.Shorten))
}
