package sinks

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/kinds/kind"
)

// Change is rows of one stream, ready to write.
type Change struct {
	Stream
	Rows []aggregators.Rows
}

const (
	// blockBytes is how much of an insert is encoded at once. It bounds the client's memory.
	blockBytes = 512 << 10
	// insertsAtOnce lets the server store one table's rows while the next table's are encoded.
	insertsAtOnce = 3
)

// Pending is rows to write. It keeps track of those that have been acknowledged.
type Pending struct {
	Changes []Change
	runs    []*run
}

// WriteRows returns once all are durable. After an error call it again: it sends only what is left, and in smaller inserts.
func (db *DB) WriteRows(ctx context.Context, p *Pending) error {
	p.runs, p.Changes = append(p.runs, runsOf(p.Changes)...), nil
	var inserts errgroup.Group
	inserts.SetLimit(insertsAtOnce)
	for _, r := range p.runs {
		inserts.Go(func() error { return db.writeRun(ctx, r) })
	}
	return inserts.Wait()
}

// run is the rows that could go into one insert, if there were no bound on its size.
type run struct {
	table     *kind.Table
	windows   []windowRows
	scattered bool
	stored    int // so many of the first rows are acknowledged
}

type windowRows struct {
	Stream
	aggregators.Rows
}

func runsOf(changes []Change) (all []*run) {
	runs := map[*kind.Table]*run{}
	for _, change := range changes {
		for _, rows := range change.Rows {
			if runs[rows.Table] == nil {
				runs[rows.Table] = &run{table: rows.Table}
			}
			runs[rows.Table].windows = append(runs[rows.Table].windows, windowRows{change.Stream, rows})
		}
	}
	for _, r := range runs {
		// Then an insert touches few months, and makes few parts.
		slices.SortStableFunc(r.windows, func(a, b windowRows) int { return cmp.Compare(a.Day, b.Day) })
		all = append(all, r)
		if few := r.scatter(); few != nil {
			all = append(all, few)
		}
	}
	return all
}

// filling is how much a block holds.
type filling struct{ rows, bytes int }

// blocks fills b again and again, with the rows that are not stored yet.
func (r *run) blocks(b kind.Block, bytes int) iter.Seq[filling] {
	return func(yield func(filling) bool) {
		var f filling
		skip := r.stored
		for _, w := range r.windows {
			for row := range w.Each {
				if skip > 0 {
					skip--
					continue
				}
				f.rows++
				f.bytes += rowOverhead + b.Add(w.Stream, row)
				if f.bytes < bytes {
					continue
				}
				if !yield(f) {
					return
				}
				f = filling{}
			}
		}
		if f.rows > 0 {
			yield(f)
		}
	}
}

func (db *DB) writeRun(ctx context.Context, r *run) error {
	size, b := db.sizeOf(r.table.Name), r.table.NewBlock()
	next, stop := iter.Pull(r.blocks(b, min(blockBytes, size.limit())))
	defer stop()
	for held, more := next(); more; {
		var sent filling
		err := db.withBatch(ctx, r.table.Name, strings.Join(r.columns(), ", "), func(batch driver.Batch) error {
			for limit := size.limit(); more && sent.bytes < limit; held, more = next() {
				if err := batch.Flush(); err != nil {
					return err
				}
				sent = filling{sent.rows + held.rows, sent.bytes + held.bytes}
				if err := cmp.Or(b.MoveTo(batch), r.mark(batch, held.rows)); err != nil {
					return err
				}
			}
			return nil
		})
		size.learn(sent.bytes, more, err)
		if err != nil {
			return err
		}
		r.stored += sent.rows
	}
	r.windows = nil
	return nil
}
