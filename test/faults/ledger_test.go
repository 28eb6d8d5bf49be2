package faults

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig/recount"
)

// digest identifies a bag of values, whatever their order.
type digest struct{ records, sum uint64 }

func (d *digest) add(value []byte) {
	d.records++
	d.sum += uint64(crc32.ChecksumIEEE(value))
}

// ledger is all that the log should hold.
type ledger struct {
	mu      sync.Mutex
	recount *recount.Recount
	digest  digest

	furtherEvents, copies uint64
}

func (l *ledger) events() uint64 { return l.digest.records + l.furtherEvents }

func newLedger() *ledger { return &ledger{recount: recount.New()} }

// enter returns its argument.
func (l *ledger) enter(values [][]byte) [][]byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, value := range values {
		l.recount.Add(value)
		l.digest.add(value)
	}
	return values
}

// enterUncounted is for values that the recount knows nothing of.
func (l *ledger) enterUncounted(values [][]byte) [][]byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, value := range values {
		l.digest.add(value)
	}
	return values
}

func take(events *recount.Events, n int) [][]byte {
	values := make([][]byte, n)
	for i := range values {
		values[i] = events.Next()
	}
	return values
}

// awaitEnd waits for the running workers to checkpoint the end of every partition, in every metric.
func (r *rig) awaitEnd() error {
	return await(r.ctx, "the workers to reach the end", func(ctx context.Context) error {
		ends, err := r.kafka.ends(ctx)
		if err != nil {
			return err
		}
		var reached map[int32]int64
		err = r.db.QueryRow(ctx, `SELECT mapFromArrays(groupArray(partition), groupArray(lowest)) FROM (
			SELECT partition, min(position) AS lowest FROM checkpoints FINAL WHERE metric_id IN (SELECT metric_id FROM metrics)
			GROUP BY partition HAVING count() = (SELECT count() FROM metrics))`).Scan(&reached)
		for partition, end := range ends {
			if err == nil && reached[partition] != end {
				err = fmt.Errorf("they are at %v of %v", reached, ends)
			}
		}
		return err
	})
}

// readLog reads what is committed with a client that shares no code with the worker's.
func (r *rig) readLog() (digest, error) {
	ctx, cancel := context.WithTimeout(r.ctx, patience())
	defer cancel()
	var log digest
	unread, err := r.kafka.ends(ctx)
	if err != nil {
		return log, err
	}
	maps.DeleteFunc(unread, func(_ int32, end int64) bool { return end == 0 })
	// kfake omits the aborted transactions from an answer that reaches FetchMaxBytes.
	client, err := r.kafka.client(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.FetchMaxBytes(math.MaxInt32>>2), kgo.BrokerMaxReadBytes(math.MaxInt32>>1))
	if err != nil {
		return log, err
	}
	defer client.Close()
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return log, fmt.Errorf("read the log up to %v: %w", unread, err)
		}
		for record := range fetches.RecordsAll() {
			if !record.Attrs.IsControl() {
				log.add(record.Value)
			}
			if record.Offset+1 == unread[record.Partition] {
				delete(unread, record.Partition)
			}
		}
	}
	return log, nil
}

// audit holds the log and every figure against the ledger, and returns the rows compared by view.
func (r *rig) audit(l *ledger) map[string]int {
	r.t.Helper()
	log, err := r.readLog()
	r.must(err)
	if log != l.digest {
		r.t.Fatalf("the broker or a producer is at fault, not the worker: the log holds %+v, but %+v was sent", log, l.digest)
	}
	r.note("the log holds what was sent")
	dsn := r.house.DSN(database)
	recount.Same(r.t, dsn, nil, "SELECT * FROM gaps")
	recount.Same(r.t, dsn, nil, "SELECT * FROM losses")
	recount.Same(r.t, dsn, [][]string{{fmt.Sprint(l.events())}},
		"SELECT DISTINCT counted + ignored + rejected FROM progress")
	return l.recount.Check(r.t, dsn)
}
