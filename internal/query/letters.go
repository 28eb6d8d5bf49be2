package query

import (
	"context"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/internal/spelling"
)

const (
	newestFirst = "ORDER BY rejected_at DESC, offset DESC, partition, event, topic"
	// withReason has the letters whose reason contains the value reason.
	withReason = "dead_letters AS d CROSS JOIN @reason AS searched WHERE position(d.reason, sent) > 0"
	// sortOfReason leaves out what a reason quotes of its record.
	sortOfReason = `replaceRegexpAll(d.reason, '` + spelling.QuotedInReason + `', '\\1\\2')`
)

var letterColumns = []Column{
	{"rejected_at", Time}, {"topic", Text}, {"partition", Integer}, {"offset", Integer}, {"reason", Text}, {"payload", Text},
}

// A listing chooses its letters first, so that payloads are read only for those.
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
		SELECT ` + sortOfReason + ` AS reason, count() AS records, max(rejected_at) AS latest
		FROM ` + withReason + `
		GROUP BY 1 ORDER BY records DESC, 1 LIMIT @limit
		{{else}}
		SELECT rejected_at, topic, partition, offset, reason,
			if(@for_people AND length(d.payload) > 120, leftUTF8(d.payload, 119) || '…', d.payload) AS payload
		FROM dead_letters AS d
		WHERE letter GLOBAL IN (SELECT letter FROM ` + withReason + ` ` + newestFirst + ` LIMIT @limit)
		` + newestFirst + `
		{{end}}`,
	Columns: slices.Concat(letterColumns, []Column{{"records", Integer}, {"latest", Time}}),
}

// Letter is a row of the view dead_letters.
type Letter struct {
	Letter      string     `ch:"letter"`
	Topic       string     `ch:"topic"`
	Partition   int32      `ch:"partition"`
	Offset      int64      `ch:"offset"`
	Reason      string     `ch:"reason"`
	Key         string     `ch:"key"`
	Payload     string     `ch:"payload"`
	Headers     string     `ch:"headers"`
	Frame       string     `ch:"frame"`
	Transcribed bool       `ch:"transcribed"`
	Metrics     []string   `ch:"metrics"`
	RejectedAt  time.Time  `ch:"rejected_at"`
	RecordTime  *time.Time `ch:"record_time"`
}

const fromOpenLetters = `
	FROM ` + withReason + ` AND payload_bytes > 0 AND notEmpty(metrics)
		AND NOT arrayAll(part -> position(part, 'past retention.days') > 0, splitByString('; ', reason))`

// exportBytes is about how much memory a page of exported letters takes here. In ClickHouse it takes some times more,
// and a page that goes through temporary files there costs three times as much.
const exportBytes = 14 << 20

// OpenLetters passes on the dead letters that a corrected copy could still mend: not those that have one, or are past retention.
// They come in order of partition and offset. It reads the next page meanwhile.
func (db *DB) OpenLetters(ctx context.Context, reason string, each func(*Letter) error) error {
	starts, err := db.letterPages(ctx, reason)
	if err != nil {
		return err
	}
	starts = append(starts, Letter{Partition: math.MaxInt32})
	pages := make(chan []Letter)
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error {
		defer close(pages)
		for i, end := range starts[1:] {
			page, err := db.readLetters(ctx, reason, starts[i], end)
			if err != nil {
				return err
			}
			select {
			case pages <- page:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	both.Go(func() error {
		for page := range pages {
			for i := range page {
				if err := each(&page[i]); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return both.Wait()
}

// readLetters names the partitions apart, as only that reaches the primary key.
func (db *DB) readLetters(ctx context.Context, reason string, first, end Letter) (page []Letter, _ error) {
	err := db.scan(ctx, &page, `
		SELECT letter, topic, partition, offset, reason, key, payload, headers, frame, transcribed, metrics,
			rejected_at, record_time`+fromOpenLetters+` AND partition BETWEEN @first_partition AND @end_partition
			AND (partition, offset) >= (@first_partition, @first_offset) AND (partition, offset) < (@end_partition, @end_offset)
		ORDER BY partition, offset, event`,
		Values{"reason": reason, "first_partition": first.Partition, "first_offset": first.Offset,
			"end_partition": end.Partition, "end_offset": end.Offset})
	return page, err
}

// letterPages returns the partition and the offset at which each page starts.
func (db *DB) letterPages(ctx context.Context, reason string) (starts []Letter, _ error) {
	const overhead = 1000
	held := uint64(exportBytes)
	divide := eachRow(func(row []any) error {
		l, size := Letter{Partition: row[0].(int32), Offset: row[1].(int64)}, row[2].(uint64)
		if held >= exportBytes && (len(starts) == 0 || starts[len(starts)-1].Offset != l.Offset) { // a record's events stay together
			starts, held = append(starts, l), 0
		}
		held += size + overhead
		return nil
	})
	const sql = "SELECT partition, offset, payload_bytes" + fromOpenLetters + " ORDER BY partition, offset"
	_, err := db.read(ctx, sql, Values{"reason": reason}, divide, anyColumns)
	return starts, err
}
