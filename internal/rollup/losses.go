package rollup

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// The registry has two lists of days for a revision, which the view losses reads. They only grow, as later events can make
// a day heavy again, but not right. Counting a day again gives it to another revision, and a restore brings its own lists.
const (
	lostDays     = "lost"
	acceptedDays = "accepted"
)

// reportLosses notes the days whose state has shrunk. Only a seal, an erasure or a newer revision has the right to do that.
func (j *Job) reportLosses(ctx context.Context) error {
	if len(j.lighter) == 0 {
		return nil
	}
	lighter, generation := j.lighter, latestGeneration(j.Registry)
	j.lighter = nil
	if err := j.ReadRegistry(ctx); err != nil {
		return err
	}
	if IsDeleting(j.Registry) || latestGeneration(j.Registry) != generation {
		return nil
	}
	lost := slices.DeleteFunc(lighter, func(at metricDay) bool { return !isKept(j.Registry, at) })
	j.warnOfLosses(lost)
	return noteDays(ctx, j.DB, j.Ticket, j.Registry, lostDays, lost)
}

func (j *Job) warnOfLosses(lost []metricDay) {
	byMetric := map[string][]calendar.Day{}
	for _, at := range lost {
		name := j.Registry.Claims[at.metric].Of.Name
		byMetric[name] = append(byMetric[name], calendar.Day(at.day))
	}
	for _, metric := range slices.Sorted(maps.Keys(byMetric)) {
		days := byMetric[metric]
		j.Log.Warn("ClickHouse has lost rows since the last rollup, so live figures are too low; `headcount status` has the remedy",
			"metric", metric, "days", len(days), "first", slices.Min(days).String(), "last", slices.Max(days).String())
	}
}

// AcceptLosses says that what the view losses now has of a metric will not come back, so that status no longer fails for it.
func AcceptLosses(ctx context.Context, db *sinks.DB, name string) error {
	ticket, err := db.NewTicket(ctx)
	if err != nil {
		return err
	}
	seen, err := registry.Read(ctx, db)
	if err != nil {
		return err
	}
	lost := map[metricDay]bool{}
	err = db.Query(ctx, sql.Of("list losses", name), func(rows driver.Rows) error {
		var at metricDay
		err := rows.Scan(&at.metric, &at.day)
		lost[at] = true
		return err
	})
	if err != nil {
		return err
	}
	if len(lost) == 0 {
		return fmt.Errorf("metric %q has lost nothing that is known of; `headcount status` names those that have", name)
	}
	return noteDays(ctx, db, ticket, seen, acceptedDays, slices.Collect(maps.Keys(lost)))
}

// noteDays adds days to their revisions' lists. It writes nothing for a list that has them all.
func noteDays(ctx context.Context, db *sinks.DB, t sinks.Ticket, seen *registry.Registry, list string, days []metricDay) error {
	byEntry := map[string][]uint16{}
	for _, at := range days {
		name := fmt.Sprint(list, " ", at.metric)
		byEntry[name] = append(byEntry[name], at.day)
	}
	var entries []registry.Entry
	for name, added := range byEntry {
		var noted []uint16
		if body := seen.Entry(registry.Bookkeeping, name).Body; body != "" {
			if err := json.Unmarshal([]byte(body), &noted); err != nil {
				return fmt.Errorf("the stored %s %q: %w", registry.Bookkeeping, name, err)
			}
		}
		all := slices.Concat(noted, added)
		slices.Sort(all)
		all = slices.Compact(all)
		if len(all) > len(noted) {
			entries = append(entries, seen.Next(registry.Bookkeeping, name, metric.JSON(all)))
		}
	}
	return registry.WriteUnder(ctx, db, t, entries...)
}
