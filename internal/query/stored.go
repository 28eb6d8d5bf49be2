package query

import (
	"context"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/internal/base/calendar"
)

// Stored says which days have figures.
type Stored struct {
	calendar.Span              // zero when there are none
	DetailFrom    calendar.Day // earlier days have only rollups
	Timezone      string       // in which they were counted
	Today         calendar.Day // in that zone, by ClickHouse's clock
}

// Stored covers every site and metric.
func (db *DB) Stored(ctx context.Context) (Stored, error) {
	t, err := db.Select(ctx, "SELECT toUInt16(first_day), toUInt16(last_day), toUInt16(detail_from), "+
		"ifNull((SELECT max(JSONExtractString(definition, 'timezone')) FROM metrics), ''), toInt64(now()) FROM stored_days")
	if err != nil {
		return Stored{}, err
	}
	row := t.Rows[0]
	day := func(i int) calendar.Day { return calendar.Day(row[i].(uint16)) }
	s := Stored{Span: calendar.Span{From: day(0), To: day(1)}, DetailFrom: day(2), Timezone: row[3].(string)}
	zone, err := time.LoadLocation(s.Timezone)
	if err != nil {
		return s, err
	}
	s.Today = calendar.Of(time.Unix(row[4].(int64), 0).In(zone))
	return s, nil
}

// Expired reports whether retention has taken the detail of any day.
func (s Stored) Expired() bool { return s.To > 0 && s.From < s.DetailFrom }

// Begun leaves out the days after today, which only a wrong clock can fill, unless there are no others.
func (s Stored) Begun(days []calendar.Day) []calendar.Day {
	if future := slices.IndexFunc(days, func(day calendar.Day) bool { return day > s.Today }); future > 0 {
		return days[:future]
	}
	return days
}

// Days lists, in order, the days for which a metric has state.
func (db *DB) Days(ctx context.Context, metric string) ([]calendar.Day, error) {
	return db.daysFrom(ctx, metric, 0)
}

func (db *DB) daysFrom(ctx context.Context, metric string, first calendar.Day) (days []calendar.Day, _ error) {
	t, err := db.Select(ctx, "SELECT toUInt16(day) FROM metric_days(metric = @metric) WHERE day >= @first ORDER BY day",
		clickhouse.Named("metric", metric), clickhouse.Named("first", first.String()))
	for _, row := range t.Rows {
		days = append(days, calendar.Day(row[0].(uint16)))
	}
	return days, err
}
