package sinks

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// importsRecordedSince is the first schema version whose release called RecordImport.
const importsRecordedSince = 4

// RecordImport must come before any rows of a metric that Kafka cannot give back.
func (s *Store) RecordImport(ctx context.Context, seen *Registry, metric string) error {
	name := fmt.Sprint(seen.Metrics[metric].ID)
	if _, done := seen.entries[[2]string{"import", name}]; done {
		return nil
	}
	return s.register(ctx, seen, "import", name, "")
}

// Imported reports whether a metric has rows that Kafka cannot give back, and whether that can be known.
func (s *Store) Imported(ctx context.Context, seen *Registry, metric string) (imported, known bool, err error) {
	id := seen.Metrics[metric].ID
	if _, recorded := seen.entries[[2]string{"import", fmt.Sprint(id)}]; recorded {
		return true, true, nil
	}
	if seen.outlines[id].Kind == "bitmap" { // imported bits look like any others
		return false, seen.entries[[2]string{"metric", metric}].schemaVersion >= importsRecordedSince, nil
	}
	var sources []uint64
	for _, source := range seen.Sources {
		sources = append(sources, source.ID)
	}
	var found uint64
	err = s.query(ctx, "find imported rows", map[string]any{"Metric": id, "Sources": sources},
		func(rows driver.Rows) error { return rows.Scan(&found) })
	return found > 0, true, err
}
