package sinks

import (
	"context"
	"iter"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/aggregators"
)

// Change is rows of one stream, ready to write.
type Change struct {
	Stream
	Rows []aggregators.Rows
}

// A block bounds the client's memory. An insert bounds the server's, and the time that one may take.
const (
	blockBytes      = 512 << 10
	blocksPerInsert = 256
	rowOverhead     = 96
)

// daysPerInsert keeps an insert within the 100 monthly partitions that ClickHouse allows it.
const daysPerInsert = 3000

// WriteRows returns once all the rows are durable.
func (s *Store) WriteRows(ctx context.Context, changes []Change) error {
	type group struct {
		shape  aggregators.Shape
		period uint16 // of daysPerInsert
	}
	groups := map[group][]Change{}
	for _, change := range changes {
		for i, rows := range change.Rows {
			g := group{rows.Shape, rows.Day / daysPerInsert}
			groups[g] = append(groups[g], Change{change.Stream, change.Rows[i : i+1]})
		}
	}
	var inserts errgroup.Group
	inserts.SetLimit(len(stateTables))
	for g, changes := range groups {
		inserts.Go(func() error {
			table, err := tableOf(g.shape)
			if err != nil {
				return err
			}
			b := table.newBlock()
			next, stop := iter.Pull(blocks(changes, b))
			defer stop()
			return s.writeBlocks(ctx, b, next)
		})
	}
	return inserts.Wait()
}

// blocks fills b again and again.
func blocks(changes []Change, b *block) iter.Seq[*block] {
	return func(yield func(*block) bool) {
		size := 0
		for _, change := range changes {
			for _, rows := range change.Rows {
				for row := range rows.All {
					size += b.add(change.Stream, row)
					if size < blockBytes {
						continue
					}
					if !yield(b) {
						return
					}
					size = 0
				}
			}
		}
		if size > 0 {
			yield(b)
		}
	}
}

func (s *Store) writeBlocks(ctx context.Context, b *block, next func() (*block, bool)) error {
	limit := blocksPerInsert
	if s.conn.Options.Protocol == clickhouse.HTTP {
		limit /= 8 // the driver holds a whole HTTP insert in memory
	}
	for _, more := next(); more; {
		err := s.withBatch(ctx, b.table, strings.Join(b.names, ", "), func(batch driver.Batch) error {
			for sent := 0; more && sent < limit; sent++ {
				if sent > 0 {
					if err := batch.Flush(); err != nil {
						return err
					}
				}
				for i, c := range b.columns {
					if err := batch.Column(i).Append(c.take()); err != nil {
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
