package worker

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/sinks"
)

const (
	// stepBytes is how much is counted between looks at the memory budget.
	stepBytes      = 4 << 20
	recordOverhead = 32
	letterOverhead = 192
	maxRestoreDays = 10_000
)

// fetch is what a lane needs of ingest.Fetch.
type fetch interface {
	Each(from int64, visit func(*ingest.Record) bool)
	Next() ingest.Place
}

// lane counts one partition for the metrics that are at about the same offset in it.
type lane struct {
	at          ingest.Partition
	source      *catalog.Source
	store       store
	decoder     *ingest.Decoder
	lead        bool  // the partition's foremost lane, which speaks for it in outcomes
	together    int64 // the offset from which every reader counts
	refillBelow int64 // the records before it are read in this run only for metrics that were behind
	restoreRows int   // about how many rows may be restored at once

	mu          sync.Mutex // the flusher takes it for a snapshot and to evict
	readers     []*reader
	next        ingest.Place
	snapshotAt  int64       // next, at the last snapshot
	records     uint64      // visited since the last snapshot
	fresh       sinks.Tally // of those, the ones that no metric had read
	refilled    sinks.Tally // and the ones before refillBelow
	newest      int64       // their latest Kafka time
	letters     []sinks.DeadLetter
	letterBytes int // those in a flush too
}

// reader is one metric on one lane.
type reader struct {
	catalog.Metric
	windows *aggregators.Windows
	from    ingest.Place // records before it are checkpointed already
	stored  sinks.Checkpoint
	tally   sinks.Tally // Ignored is brought up to date at each snapshot
	taken   uint64      // of the lane's records, those counted, rejected or before from
}

// count takes the next step through a fetch, and reports whether it reached the end.
func (l *lane) count(ctx context.Context, f fetch) (done bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	allowance, missing := stepBytes, false
	f.Each(l.next.Offset, func(r *ingest.Record) bool {
		readings := l.decoder.Decode(r)
		for i := range readings {
			missing = l.missing(r, &readings[i]) > 0
			if missing {
				return false
			}
		}
		l.apply(r, readings)
		l.next = ingest.Place{Offset: r.Offset + 1, Epoch: r.Epoch}
		allowance -= recordOverhead + len(r.Value)
		return allowance > 0
	})
	if missing {
		return false, l.restore(ctx, f)
	}
	if allowance <= 0 {
		return false, nil
	}
	l.next = f.Next()
	return true, nil
}

func (l *lane) missing(r *ingest.Record, reading *ingest.Reading) int {
	to := l.readers[reading.Metric]
	if reading.Err != nil || r.Offset < to.from.Offset {
		return 0
	}
	return to.windows.Missing(reading.Event.Day)
}

// restore loads the windows that the rest of the fetch needs, in one query a metric.
// One query a window would make a backfill over thousands of days crawl.
func (l *lane) restore(ctx context.Context, f fetch) error {
	wanted, rows, windows := make([]map[uint16]bool, len(l.readers)), 0, 0
	f.Each(l.next.Offset, func(r *ingest.Record) bool {
		readings := l.decoder.Decode(r)
		for i := range readings {
			m, day := readings[i].Metric, readings[i].Event.Day
			if n := l.missing(r, &readings[i]); n > 0 && !wanted[m][day] {
				if wanted[m] == nil {
					wanted[m] = map[uint16]bool{}
				}
				wanted[m][day] = true
				rows += n
				windows++
			}
		}
		return rows < l.restoreRows && windows < maxRestoreDays
	})
	for m, to := range l.readers {
		if len(wanted[m]) == 0 {
			continue
		}
		days, stream := slices.Sorted(maps.Keys(wanted[m])), to.stored.Stream
		err := to.windows.Restore(days, func(each func(*aggregators.Row)) error {
			l.mu.Unlock() // a flush need not wait for the read
			defer l.mu.Lock()
			return l.store.ReadScores(ctx, stream, days, each)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// apply gives the record its outcome in each metric.
func (l *lane) apply(r *ingest.Record, readings []ingest.Reading) {
	position := l.source.Position(l.at.Index, r.Offset)
	counted, rejected := false, false
	for i := range readings {
		reading := &readings[i]
		to := l.readers[reading.Metric]
		if r.Offset < to.from.Offset {
			reading.Err = nil
			continue
		}
		if reading.Err == nil {
			reading.Event.Position = position
			reading.Err = to.windows.Add(&reading.Event)
		}
		to.taken++
		if reading.Err == nil {
			to.tally.Counted++
			counted = true
		} else {
			to.tally.Rejected++
			rejected = true
		}
	}
	if rejected {
		l.reject(r, position, readings)
	}
	l.records++
	l.newest = max(l.newest, r.Time)
	if r.Offset < l.together {
		for _, to := range l.readers {
			if r.Offset < to.from.Offset {
				to.taken++
			}
		}
	}
	if l.lead && r.Offset >= l.together {
		addOutcome(&l.fresh, counted, rejected)
	} else if r.Offset < l.refillBelow {
		addOutcome(&l.refilled, counted, rejected)
	}
}

// reject makes one dead letter. The reason names the metrics only when others counted the record.
func (l *lane) reject(r *ingest.Record, position int64, readings []ingest.Reading) {
	letter := sinks.DeadLetter{Source: l.source.ID, Topic: l.at.Topic, Partition: l.at.Index, Position: position,
		Key: string(r.Key), Payload: string(r.Value)}
	var names, reasons []string
	for _, reading := range readings {
		if to := l.readers[reading.Metric]; reading.Err != nil {
			letter.Metrics = append(letter.Metrics, to.ID)
			names = append(names, to.Name)
			reasons = append(reasons, reading.Err.Error())
		}
	}
	slices.Sort(letter.Metrics)
	slices.Sort(names)
	slices.Sort(reasons)
	letter.Reason = strings.Join(slices.Compact(reasons), "; ")
	if len(names) < len(readings) {
		letter.Reason = "only for " + strings.Join(names, ", ") + ": " + letter.Reason
	}
	l.letters = append(l.letters, letter)
	l.letterBytes += letterOverhead + len(letter.Reason) + len(letter.Key) + len(letter.Payload)
}

// size is the bytes held. The caller holds the lock.
func (l *lane) size() int {
	size := l.letterBytes
	for _, r := range l.readers {
		size += r.windows.Size()
	}
	return size
}
