package sinks

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/letters/resend"
)

// Change is rows of one stream, ready to write.
type Change struct {
	Stream
	Rows []aggregators.Rows
}

const (
	// blockBytes is how much of an insert is encoded at once. It bounds the client's memory.
	blockBytes  = 512 << 10
	rowOverhead = 96
	// daysPerInsert keeps an insert within the 100 monthly partitions that ClickHouse allows it.
	daysPerInsert = 3000
	// insertsAtOnce lets the server store one table's rows while the next table's are encoded.
	insertsAtOnce = 3
)

// WriteRows returns once all the rows are durable.
func (s *Store) WriteRows(ctx context.Context, changes []Change) error {
	return s.WritePending(ctx, &Pending{Changes: changes})
}

// Pending is all that a flush must store before its checkpoints. It keeps track of what has been acknowledged.
type Pending struct {
	Changes    []Change
	Letters    []DeadLetter
	Gaps       []Gap
	Milestones []Milestone
	Stretches  []dedupe.Stretch
	Marks      []resend.Mark
	Shortfalls []Shortfall

	runs []*run
}

// WritePending returns once all is durable. After an error call it again: it sends only what is left, and in smaller inserts.
// It takes out of p what it no longer needs.
func (s *Store) WritePending(ctx context.Context, p *Pending) error {
	p.runs, p.Changes = append(p.runs, runsOf(p.Changes)...), nil
	// First, as a sweep goes by them to find the rows.
	if err := s.writeMilestones(ctx, &p.Milestones); err != nil {
		return err
	}
	var inserts errgroup.Group
	inserts.SetLimit(insertsAtOnce)
	for _, r := range p.runs {
		inserts.Go(func() error { return s.writeRun(ctx, r) })
	}
	inserts.Go(func() error { return s.writeStretches(ctx, &p.Stretches) })
	if err := inserts.Wait(); err != nil {
		return err
	}
	if err := s.writeLetters(ctx, &p.Letters); err != nil {
		return err
	}
	if err := s.writeMarks(ctx, &p.Marks); err != nil {
		return err
	}
	if err := s.writeShortfalls(ctx, p.Shortfalls); err != nil {
		return err
	}
	p.Shortfalls = nil
	size := func(g Gap) int { return rowOverhead + len(g.Topic) }
	return inPieces(s.sizeOf("expirations"), &p.Gaps, size, func(some []Gap) error { return s.WriteGaps(ctx, some) })
}

// run is the rows that could go into one insert, if there were no bound on its size.
type run struct {
	shape   aggregators.Shape
	windows []windowRows
	stored  int // so many of the first rows are acknowledged
}

type windowRows struct {
	Stream
	aggregators.Rows
}

func runsOf(changes []Change) []*run {
	runs := map[[2]int]*run{}
	for _, change := range changes {
		for _, rows := range change.Rows {
			name := [2]int{int(rows.Shape), int(rows.Day / daysPerInsert)}
			if runs[name] == nil {
				runs[name] = &run{shape: rows.Shape}
			}
			runs[name].windows = append(runs[name].windows, windowRows{change.Stream, rows})
		}
	}
	for _, r := range runs {
		// Then an insert touches few months, and makes few parts.
		slices.SortStableFunc(r.windows, func(a, b windowRows) int { return cmp.Compare(a.Day, b.Day) })
	}
	return slices.Collect(maps.Values(runs))
}

// filling is how much a block holds.
type filling struct{ rows, bytes int }

// blocks fills b again and again, with the rows that are not stored yet.
func (r *run) blocks(b *block, bytes int) iter.Seq[filling] {
	return func(yield func(filling) bool) {
		var f filling
		skip := r.stored
		for _, w := range r.windows {
			for row := range w.All {
				if skip > 0 {
					skip--
					continue
				}
				f.rows++
				f.bytes += b.add(w.Stream, row)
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

func (s *Store) writeRun(ctx context.Context, r *run) error {
	table, err := tableOf(r.shape)
	if err != nil {
		return err
	}
	size, b := s.sizeOf(table.name), table.newBlock()
	next, stop := iter.Pull(r.blocks(b, min(blockBytes, size.limit())))
	defer stop()
	for held, more := next(); more; {
		var sent filling
		err := s.withBatch(ctx, b.table, strings.Join(b.names, ", "), func(batch driver.Batch) error {
			for limit := size.limit(); more && sent.bytes < limit; held, more = next() {
				if err := batch.Flush(); err != nil {
					return err
				}
				sent = filling{sent.rows + held.rows, sent.bytes + held.bytes}
				if err := b.moveTo(batch); err != nil {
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
