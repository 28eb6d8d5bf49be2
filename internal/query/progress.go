package query

import (
	"context"
	"encoding/json"
	"path"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/table"
	"github.com/headcount/headcount/sinks"
)

// Progress is how far each stored metric has read. Unlike the catalog's status, it needs only a read-only user, and no metric's settings.
type Progress struct {
	// Tallies has a row for each metric, which starts with its name.
	Tallies table.Table
	// Retired has the names of those that nobody counts any more, in its column metric.
	Retired table.Table

	offsets map[metricPartition]int64
}

type metricPartition struct {
	metric, source string
	partition      int32
}

// Progress reads it.
func (db *DB) Progress(ctx context.Context) (p Progress, err error) {
	p.Tallies, err = db.Select(ctx, `
		SELECT metric, counted, ignored, rejected, repeats, nullIf(checkpointed_at, toDateTime(0, 'UTC')) AS checkpointed_at
		FROM (SELECT metric FROM metrics) AS stored LEFT JOIN progress USING metric ORDER BY metric`)
	if err != nil {
		return p, err
	}
	if p.Retired, err = db.Select(ctx, "SELECT metric FROM retired_index"); err != nil {
		return p, err
	}
	var rows []struct {
		Metric     string `ch:"metric"`
		SourceName string `ch:"source_name"`
		Source     string `ch:"source"`
		Partition  int32  `ch:"partition"`
		Position   int64  `ch:"position"`
	}
	if err := db.scan(ctx, &rows, "SELECT * FROM checkpoint_index"); err != nil {
		return p, err
	}
	p.offsets = map[metricPartition]int64{}
	for _, row := range rows {
		var source sinks.Source
		if err := json.Unmarshal([]byte(row.Source), &source); err != nil {
			return p, err
		}
		offset, _ := source.Resume(sinks.Checkpoint{Stream: sinks.Stream{Partition: row.Partition}, Position: row.Position})
		p.offsets[metricPartition{row.Metric, row.SourceName, row.Partition}] = offset
	}
	return p, nil
}

// Lag is how many records of a Kafka cluster a metric has yet to read.
func (p Progress) Lag(metric, cluster string, logs map[ingest.Partition]ingest.Bounds) (records int64) {
	for partition, b := range logs {
		offset := p.offsets[metricPartition{metric, path.Join(cluster, partition.Topic), partition.Index}]
		records += max(0, b.Stable-max(offset, b.Start))
	}
	return records
}
