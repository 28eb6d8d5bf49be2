package query

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/headcount/headcount/internal/base/calendar"
)

// Stored says which days have figures.
type Stored struct {
	calendar.Span                // zero when there are none
	DetailFrom    calendar.Day   // earlier days have only rollups
	Zone          *time.Location // in which they were counted; nil if no metric is stored
	Today         calendar.Day   // in that zone, by ClickHouse's clock
}

// Stored covers every site and metric, but for DetailFrom, which is that of one metric if it is stored.
func (db *DB) Stored(ctx context.Context, metric string) (Stored, error) {
	var rows []struct {
		First, Last, DetailFrom uint16
		Now                     int64
		Timezone                string
	}
	err := db.scan(ctx, &rows, `
		SELECT toUInt16(first_day) AS First, toUInt16(last_day) AS Last, toInt64(now()) AS Now,
			toUInt16(ifNull((SELECT maxOrNull(detail_from) FROM metrics WHERE metric = @metric), detail_from)) AS DetailFrom,
			ifNull((SELECT max(JSONExtractString(definition, 'timezone')) FROM metrics), '') AS Timezone
		FROM stored_days`, clickhouse.Named("metric", metric))
	if err != nil {
		return Stored{}, err
	}
	row := rows[0]
	zone, err := time.LoadLocation(row.Timezone)
	if err != nil {
		return Stored{}, err
	}
	s := Stored{
		Span:       calendar.Span{From: calendar.Day(row.First), To: calendar.Day(row.Last)},
		DetailFrom: calendar.Day(row.DetailFrom),
		Today:      calendar.Of(time.Unix(row.Now, 0).In(zone)),
	}
	if row.Timezone != "" {
		s.Zone = zone
	}
	return s, nil
}

// Expired reports whether retention has taken the detail of any day.
func (s Stored) Expired() bool { return s.To > 0 && s.From < s.DetailFrom }

// begun leaves out the days after today, which only a wrong clock can fill, unless there are no others.
func (s Stored) begun(days []calendar.Day) []calendar.Day {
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
	var rows []struct{ Day uint16 }
	err := db.scan(ctx, &rows, "SELECT toUInt16(day) AS Day FROM metric_days(metric = @metric) WHERE day >= @first ORDER BY day",
		clickhouse.Named("metric", metric), clickhouse.Named("first", first.String()))
	for _, row := range rows {
		days = append(days, calendar.Day(row.Day))
	}
	return days, err
}

// metrics returns the stored metrics of some kinds, sorted.
func (db *DB) metrics(ctx context.Context, kinds ...string) (names []string, _ error) {
	var rows []struct{ Name string }
	err := db.scan(ctx, &rows, "SELECT metric AS Name FROM metrics WHERE has(@kinds, kind) ORDER BY metric",
		clickhouse.Named("kinds", kinds))
	for _, row := range rows {
		names = append(names, row.Name)
	}
	return names, err
}

// checkMetric refuses a metric that the views would answer for with no rows.
func (db *DB) checkMetric(ctx context.Context, name string, kinds ...string) error {
	names, err := db.metrics(ctx, kinds...)
	switch {
	case err != nil || slices.Contains(names, name):
		return err
	case len(names) == 0:
		return fmt.Errorf("no %s metric is stored; has a worker run on this database?", strings.Join(kinds, " or "))
	}
	return fmt.Errorf("%q is not a stored %s metric; there are: %s", name, strings.Join(kinds, " or "), strings.Join(names, ", "))
}
