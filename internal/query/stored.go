package query

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// Stored says which days and metrics have figures.
type Stored struct {
	calendar.Span               // zero when there are none
	DetailFrom    calendar.Day  // earlier days have only rollups
	Rule          calendar.Rule // by which they were counted; zero if no metric is stored
	Now           time.Time     // by ClickHouse's clock
	Today         calendar.Day  // the latest that any site has

	revisions []revision // in order of metric and day
	readAt    time.Time  // by this host's clock
}

// revision is a row of the view revisions, which decides the days that each has: from From on, and before Until.
type revision struct {
	ID           uint64
	Metric, Body string
	From, Until  uint32
	DetailFrom   uint16
	Newest       bool
	Respelled    bool
	Untidy       []string

	*metric.Definition `ch:"-"` // the Body
}

var noRevision = revision{Definition: new(metric.Definition)}

func (r revision) tidies() bool { return !r.Reader.Before(metric.Reader3) }

func (r revision) endsBefore(day calendar.Day) bool { return r.Until <= uint32(day) }

func (r revision) overlaps(days calendar.Span) bool {
	return !r.endsBefore(days.From) && r.From <= uint32(days.To)
}

func (r revision) days() string {
	return calendar.Span{From: calendar.Day(r.From), To: calendar.Day(r.Until - 1)}.Describe()
}

func (r revision) dimensions() []string {
	names := make([]string, len(r.By))
	for i, dimension := range r.By {
		names[i] = dimension.Name
	}
	return names
}

// Stored covers every site and metric, but for DetailFrom and Rule, which are those of one metric if it is stored.
func (db *DB) Stored(ctx context.Context, metric string) (Stored, error) {
	all, err := db.readStored(ctx)
	return all.of(metric), err
}

func (db *DB) readStored(ctx context.Context) (s Stored, _ error) {
	var rows []struct {
		First, Last, DetailFrom uint16
		Now                     int64
	}
	err := db.scan(ctx, &rows, `
		SELECT toUInt16(first_day) AS First, toUInt16(last_day) AS Last, toUInt16(detail_from) AS DetailFrom, toInt64(now()) AS Now
		FROM stored_days`, nil)
	if err != nil {
		return s, err
	}
	err = db.scan(ctx, &s.revisions, `
		SELECT metric_id AS ID, metric AS Metric, definition AS Body, toUInt32(toUInt16(first_day)) AS "From",
			ifNull(toUInt32(toUInt16(next_day)), 65536) AS Until, toBool(next_day IS NULL) AS Newest, toUInt16(detail_from) AS DetailFrom,
			respelled AS Respelled, untidy AS Untidy
		FROM revisions ORDER BY Metric, Until`, nil)
	if err != nil {
		return s, err
	}
	row := rows[0]
	s.Span, s.DetailFrom = calendar.Span{From: calendar.Day(row.First), To: calendar.Day(row.Last)}, calendar.Day(row.DetailFrom)
	s.Now, s.readAt = time.Unix(row.Now, 0), time.Now()
	zones, err := db.zonesOf(ctx, s.revisions)
	for i, r := range s.revisions {
		defined, _ := metric.Parse(r.Body, zones) // one that cannot be read whole is still listed
		s.revisions[i].Definition = &defined
	}
	return s, err
}

// zonesOf reads nothing unless a revision has site_timezones.
func (db *DB) zonesOf(ctx context.Context, revisions []revision) (metric.StoredZones, error) {
	if !slices.ContainsFunc(revisions, func(r revision) bool { return strings.Contains(r.Body, `"site_timezones"`) }) {
		return metric.StoredZones{}, nil
	}
	var rows []struct{ Name, Body string }
	err := db.scan(ctx, &rows, "SELECT name AS Name, readable_body AS Body FROM registry WHERE kind = 'zones'", nil)
	texts := map[string]string{}
	for _, row := range rows {
		texts[row.Name] = row.Body
	}
	return metric.NewStoredZones(texts), err
}

// of fills in what depends on the metric, or on the time.
func (s Stored) of(metric string) Stored {
	for _, r := range s.revisions {
		if r.Metric == metric {
			s.DetailFrom = calendar.Day(r.DetailFrom)
		}
		if r.Newest && r.Timezone != "" && (r.Metric == metric || s.Rule.Timezone == "") {
			s.Rule = r.Rule()
		}
	}
	s.Now = s.Now.Add(time.Since(s.readAt).Truncate(time.Second))
	s.Today = s.Rule.Days(s.Now).To
	return s
}

// Bytes is about how much memory it takes.
func (s Stored) Bytes() (n int) {
	for _, r := range s.revisions {
		n += 2 * len(r.Body) // as text, and parsed
	}
	return n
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

func (db *DB) daysFrom(ctx context.Context, metric string, first calendar.Day) ([]calendar.Day, error) {
	return db.scanDays(ctx, "metric_days(metric = @metric) WHERE day >= @from", Values{"metric": metric, "from": first.String()})
}

// ids returns those of some metrics' revisions, but for any whose rows a newer one has taken over in another spelling.
func (s Stored) ids(metrics ...string) (ids []uint64) {
	for _, r := range s.revisions {
		if slices.Contains(metrics, r.Metric) && (!r.Respelled || r.Until > 0) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// metrics returns those of some kinds, sorted.
func (s Stored) metrics(kinds ...string) (names []string) {
	for _, r := range s.revisions {
		if r.Newest && slices.Contains(kinds, r.Kind) {
			names = append(names, r.Metric)
		}
	}
	return names
}

// checkMetric refuses a metric that the views would answer for with no rows.
func (s Stored) checkMetric(name string, kinds ...string) error {
	names := s.metrics(kinds...)
	switch {
	case slices.Contains(names, name):
		return nil
	case len(names) == 0:
		return fmt.Errorf("no %s metric is stored; has a worker run on this database?", strings.Join(kinds, " or "))
	}
	return fmt.Errorf("%q is not a stored %s metric; there are: %s", name, strings.Join(kinds, " or "), strings.Join(names, ", "))
}

// revisions returns those of the asked metric, or none if the question is unchecked.
func (a *asked) revisions() []revision { return a.stored.revisionsOf(a.metric()) }

func (s Stored) revisionsOf(metric string) (all []revision) {
	for _, r := range s.revisions {
		if r.Metric == metric {
			all = append(all, r)
		}
	}
	return all
}

func (a *asked) newest() revision {
	if all := a.revisions(); len(all) > 0 {
		return all[len(all)-1]
	}
	return noRevision
}

// dimensions lists those that the asked metric has on any day.
func (a *asked) dimensions() (names []string) {
	for _, r := range a.revisions() {
		names = append(names, r.dimensions()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
