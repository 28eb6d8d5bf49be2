package sinks

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/calendar"
)

// importsRecordedSince is the first schema version whose release called RecordImport.
const importsRecordedSince = 6

func importName(revision uint64) string { return fmt.Sprint("import into ", revision) }

// RecordImport must come before any rows of a revision that Kafka cannot give back. It takes the last of their days.
func (s *Store) RecordImport(ctx context.Context, revision uint64, lastDay uint16) error {
	return s.writeEntries(ctx, newEntry(bookkeeping, importName(revision), uint64(lastDay)+1, ""))
}

// Imported returns the day after the last on which a metric has rows that Kafka cannot give back, or 0 if there is none.
// It also says whether that can be known.
func (s *Store) Imported(ctx context.Context, seen *Registry, h *revision.History) (before calendar.Day, known bool, err error) {
	known = true
	for _, r := range h.Revisions {
		o, shown := seen.outlines[r.ID]
		if !shown {
			continue
		}
		end := int(seen.entry(bookkeeping, importName(r.ID)).version)
		if r.ID == h.ID() && o.kind.Daily && seen.entry("metric", h.Name).schemaVersion < importsRecordedSince {
			probe := own("find imports in", o.kind.Series[0].Table)
			known = s.defines(probe)
			found, err := s.findImports(ctx, seen, probe, r.ID)
			if err != nil {
				return 0, false, err
			}
			end = max(end, found)
		}
		before = max(before, calendar.Day(0).Plus(min(end, int(o.days.To)+1)))
	}
	return before, known, nil
}

// findImports looks for rows that are unlike those of events, and returns the day after the last.
func (s *Store) findImports(ctx context.Context, seen *Registry, probe string, metric uint64) (end int, err error) {
	if !s.defines(probe) {
		return 0, nil
	}
	var sources []uint64
	for _, source := range seen.Sources {
		sources = append(sources, source.ID)
	}
	err = s.query(ctx, probe, map[string]any{"Metric": metric, "Sources": sources}, func(rows driver.Rows) error {
		var day uint16
		err := rows.Scan(&day)
		end = max(end, int(day)+1)
		return err
	})
	return end, err
}
