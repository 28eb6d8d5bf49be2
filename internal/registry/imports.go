package registry

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/sinks"
)

// importsRecordedSince is the first schema version whose release called RecordImport.
const importsRecordedSince = 6

// importProbes has, by kind, the queries that tell what those releases imported. A bitmap's imported rows are like any others.
var importProbes = map[string]string{"zset": "find imports in scores", "hll": "find imports in sketches"}

func importName(revision uint64) string { return fmt.Sprint("import into ", revision) }

// RecordImport must come before any rows of a revision that Kafka cannot give back. It takes the last of their days.
func RecordImport(ctx context.Context, db *sinks.DB, revision uint64, lastDay uint16) error {
	return Write(ctx, db, NewEntry(Bookkeeping, importName(revision), uint64(lastDay)+1, ""))
}

// Imported returns the day after the last on which a metric has rows that Kafka cannot give back, or 0 if there is none.
// It also says whether that can be known.
func Imported(ctx context.Context, db *sinks.DB, seen *Registry, h *History) (before calendar.Day, known bool, err error) {
	known = true
	for _, r := range h.Revisions {
		claim, shown := seen.Claims[r.ID]
		if !shown {
			continue
		}
		end := int(seen.Entry(Bookkeeping, importName(r.ID)).Version)
		if r.ID == h.ID() && claim.Kind.Daily() && seen.Entry("metric", h.Name).SchemaVersion < importsRecordedSince {
			probe := importProbes[claim.Kind.Name]
			known = probe != ""
			found, err := findImports(ctx, db, seen, probe, r.ID)
			if err != nil {
				return 0, false, err
			}
			end = max(end, found)
		}
		before = max(before, calendar.Day(0).Plus(min(end, int(claim.Days.To)+1)))
	}
	return before, known, nil
}

// findImports looks for rows that are unlike those of events, and returns the day after the last.
func findImports(ctx context.Context, db *sinks.DB, seen *Registry, probe string, metric uint64) (end int, err error) {
	if probe == "" {
		return 0, nil
	}
	var sources []uint64
	for _, source := range seen.Sources {
		sources = append(sources, source.ID)
	}
	err = db.Query(ctx, sql.Of(probe, map[string]any{"Metric": metric, "Sources": sources}), func(rows driver.Rows) error {
		var day uint16
		err := rows.Scan(&day)
		end = max(end, int(day)+1)
		return err
	})
	return end, err
}
