package sinks

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/calendar"
)

// The registry has two lists of days for a revision, which the view losses reads. They only grow, as later events can make
// a day heavy again, but not right. Counting a day again gives it to another revision, and a restore brings its own lists.
const (
	lostDays     = "lost"
	acceptedDays = "accepted"
)

// reportLosses notes the days whose state has shrunk. Only a seal, an erasure or a newer revision has the right to do that.
func (r *rollup) reportLosses(ctx context.Context) error {
	if len(r.lighter) == 0 {
		return nil
	}
	lighter, generation := r.lighter, r.registry.generation()
	r.lighter = nil
	if err := r.readRegistry(ctx); err != nil {
		return err
	}
	if r.registry.deleting() || r.registry.generation() != generation {
		return nil
	}
	lost := slices.DeleteFunc(lighter, func(at metricDay) bool {
		o := r.registry.outlines[at.metric]
		return !o.has(at.day) || at.day < uint16(o.of.Sealed)
	})
	r.warnOfLosses(lost)
	return r.store.noteDays(ctx, r.ticket, r.registry, lostDays, lost)
}

func (r *rollup) warnOfLosses(lost []metricDay) {
	byMetric := map[string][]calendar.Day{}
	for _, at := range lost {
		name := r.registry.outlines[at.metric].of.Name
		byMetric[name] = append(byMetric[name], calendar.Day(at.day))
	}
	for _, metric := range slices.Sorted(maps.Keys(byMetric)) {
		days := byMetric[metric]
		r.Log.Warn("ClickHouse has lost rows since the last rollup, so live figures are too low; `headcount status` has the remedy",
			"metric", metric, "days", len(days), "first", slices.Min(days).String(), "last", slices.Max(days).String())
	}
}

// AcceptLosses marks what the view losses now has of a metric as accepted, and returns how many days that is.
func (s *Store) AcceptLosses(ctx context.Context, metric string) (days int, _ error) {
	ticket, err := s.NewTicket(ctx)
	if err != nil {
		return 0, err
	}
	registry, err := s.Registry(ctx)
	if err != nil {
		return 0, err
	}
	lost := map[metricDay]bool{}
	err = s.query(ctx, "list losses", metric, func(rows driver.Rows) error {
		var at metricDay
		err := rows.Scan(&at.metric, &at.day)
		lost[at] = true
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(lost), s.noteDays(ctx, ticket, registry, acceptedDays, slices.Collect(maps.Keys(lost)))
}

// noteDays adds days to their revisions' lists. It writes nothing for a list that has them all.
func (s *Store) noteDays(ctx context.Context, t Ticket, seen *Registry, list string, days []metricDay) error {
	byEntry := map[string][]uint16{}
	for _, at := range days {
		name := fmt.Sprint(list, " ", at.metric)
		byEntry[name] = append(byEntry[name], at.day)
	}
	var rows [][]any
	for name, added := range byEntry {
		var noted []uint16
		if body := seen.entry(bookkeeping, name).body; body != "" {
			if err := json.Unmarshal([]byte(body), &noted); err != nil {
				return fmt.Errorf("the stored %s %q: %w", bookkeeping, name, err)
			}
		}
		all := slices.Concat(noted, added)
		slices.Sort(all)
		all = slices.Compact(all)
		if len(all) > len(noted) {
			rows = append(rows, seen.next(bookkeeping, name, asJSON(all)).values())
		}
	}
	return s.insertUnder(ctx, t, "registry", registryColumns, rows)
}
