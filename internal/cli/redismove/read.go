package redismove

import (
	"cmp"
	"context"
	"embed"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/kinds/bitmap"
	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

//go:embed *.sql
var files embed.FS

var sql = sinks.NewQueries(files)

// row is a metric's rows of one day and place, merged as the views would. Its kind says which of the figures it has.
type row struct {
	place
	Day       uint16
	Score     int64
	Codes     []uint32
	Precision uint8
	Bits      uint64
}

// place is a key. In a bitmap it is also a word of integers, or else a member.
type place struct {
	Site, Key, Member string
	Word              uint64
}

// read passes on the rows of some days. Scores come in order of site and day, and bitmaps in order of place.
func (j *Job) read(ctx context.Context, db *sinks.DB, seen *registry.Registry, days calendar.Span, each func(*row) error) error {
	lastDays := map[uint64]uint16{}
	for id, c := range seen.Claims {
		if c.Live && c.Of.Name == j.Metric.Name {
			lastDays[id] = uint16(c.Days.To)
		}
	}
	var r row
	name, fields := "read merged scores", []any{&r.Score}
	switch j.kind {
	case hll.Kind:
		name, fields = "read merged sketches", []any{&r.Codes, &r.Precision}
	case bitmap.Kind:
		name, fields = "read merged bitmaps", []any{&r.Member, &r.Word, &r.Bits}
	}
	fields = append([]any{&r.Day, &r.Site, &r.Key}, fields...)
	var refused error // not ClickHouse's fault
	asked := map[string]any{"Revisions": lastDays, "From": uint16(days.From), "To": uint16(days.To)}
	err := db.Query(ctx, sql.Of(name, asked), func(rows driver.Rows) error {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		refused = each(&r)
		return refused
	})
	return cmp.Or(refused, err)
}
