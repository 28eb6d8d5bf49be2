package sinks

import (
	"context"
	"iter"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/aggregators"
)

// Change is rows of one stream, ready to write.
type Change struct {
	Stream
	Rows []aggregators.Rows
}

// A block bounds the client's memory. An insert bounds the server's, and the time that one may take.
const (
	blockBytes      = 4 << 20
	blocksPerInsert = 32
	rowOverhead     = 96
)

// WriteRows returns once all the rows are durable.
func (s *Store) WriteRows(ctx context.Context, changes []Change) error {
	for shape, newBlock := range blockOf {
		b := newBlock()
		next, stop := iter.Pull(blocks(changes, aggregators.Shape(shape), b))
		err := s.writeBlocks(ctx, b, next)
		stop()
		if err != nil {
			return err
		}
	}
	return nil
}

// blocks fills b again and again.
func blocks(changes []Change, shape aggregators.Shape, b block) iter.Seq[block] {
	return func(yield func(block) bool) {
		size := 0
		for _, change := range changes {
			for _, rows := range change.Rows {
				if rows.Shape != shape {
					continue
				}
				for row := range rows.All {
					if size += rowOverhead + len(row.Site) + len(row.Key) + b.add(change.Stream, row); size >= blockBytes {
						if size = 0; !yield(b) {
							return
						}
					}
				}
			}
		}
		if size > 0 {
			yield(b)
		}
	}
}

func (s *Store) writeBlocks(ctx context.Context, b block, next func() (block, bool)) error {
	limit := blocksPerInsert
	if s.conn.Options.Protocol == clickhouse.HTTP {
		limit = 4 // the driver holds a whole HTTP insert in memory
	}
	table, columns := b.target()
	for _, more := next(); more; {
		err := s.withBatch(ctx, table, "metric_id, day, site, key, "+columns, func(batch driver.Batch) error {
			for sent := 0; more && sent < limit; sent++ {
				if sent > 0 {
					if err := batch.Flush(); err != nil {
						return err
					}
				}
				for i, values := range b.take() {
					if err := batch.Column(i).Append(values); err != nil {
						return err
					}
				}
				_, more = next()
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
