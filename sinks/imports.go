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
	// Without a record, only rows that look unlike those of events can tell.
	if k := seen.outlines[id].kind; k.Daily && !s.defines(own("find imports in", k.Series[0].Table)) {
		return false, seen.entries[[2]string{"metric", metric}].schemaVersion >= importsRecordedSince, nil
	}
	var sources []uint64
	for _, source := range seen.Sources {
		sources = append(sources, source.ID)
	}
	for _, table := range dailyTables() {
		probe := own("find imports in", table)
		if !s.defines(probe) {
			continue
		}
		err := s.query(ctx, probe, map[string]any{"Metric": id, "Sources": sources}, func(driver.Rows) error {
			imported = true
			return nil
		})
		if err != nil {
			return false, true, err
		}
	}
	return imported, true, nil
}
