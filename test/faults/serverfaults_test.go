package faults

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/test/testrig/recount"
)

func (r *round) killClickHouse(t turn) error {
	// A checkpoint was just written, so wait for some point of a later flush.
	retry.Sleep(r.ctx, time.Duration(t.IntN(400))*time.Millisecond)
	r.house.Kill()
	return r.house.Restart(r.ctx)
}

// remakeDatabase drops it under the workers, which must then count the whole log again.
func (r *round) remakeDatabase(turn) error {
	return r.replaceDatabase(func(server clickhouse.Conn) error {
		if err := r.drop(server, database); err != nil {
			return err
		}
		if err := await(r.ctx, "the new schema", func(context.Context) error { return r.try("migrate") }); err != nil {
			return err
		}
		return r.erase(r.erased)
	})
}

// replaceDatabase calls replace while no worker starts and no user is erased.
func (r *round) replaceDatabase(replace func(server clickhouse.Conn) error) error {
	if err := r.awaitStarts(); err != nil {
		return err
	}
	r.starting.Lock()
	defer r.starting.Unlock()
	r.erasing.Lock()
	defer r.erasing.Unlock()
	server, err := clickhouse.Open(&clickhouse.Options{Addr: []string{r.house.Native}})
	if err != nil {
		return err
	}
	defer server.Close()
	return replace(server)
}

func (r *round) drop(server clickhouse.Conn, name string) error {
	return await(r.ctx, "the drop", func(ctx context.Context) error { return server.Exec(ctx, "DROP DATABASE IF EXISTS "+name+" SYNC") })
}

// restartBroker takes Apache's plain broker and its controller by turns.
func (r *round) restartBroker(t turn) error {
	id := 1 - t.nth%2
	r.kafka.stop(id)
	retry.Sleep(r.ctx, 500*time.Millisecond) // kfake would be back before anyone noticed
	if err := r.kafka.start(r.ctx, id); err != nil {
		return err
	}
	return r.kafka.awaitHealth(r.ctx)
}

func (r *round) addPartition(turn) error {
	want := *partitionsFlag + int(r.addedPartitions.Add(1))
	return await(r.ctx, "the new partition", func(ctx context.Context) error {
		res, err := r.kafka.admin.UpdatePartitions(ctx, want, topic)
		if err := errors.Join(err, res.Error()); err != nil && !errors.Is(err, kerr.InvalidPartitions) { // it has that many
			return err
		}
		partitions, err := r.kafka.partitions(ctx)
		if err == nil && len(partitions) != want {
			err = fmt.Errorf("there are %d of %d", len(partitions), want)
		}
		return err
	})
}

// moveLeader hands two partitions to their other broker.
func (r *round) moveLeader(t turn) error {
	var before kadm.PartitionDetails
	moving := t.Perm(*partitionsFlag)[:2]
	return await(r.ctx, "the new leaders", func(ctx context.Context) error {
		now, err := r.kafka.partitions(ctx)
		if err != nil {
			return err
		}
		if before == nil {
			before = now
		}
		for _, i := range moving {
			if p := now[int32(i)]; p.Leader == before[p.Partition].Leader {
				err = errors.Join(err, fmt.Errorf("partition %d has not moved", i),
					r.kafka.elect(ctx, r.kafka.admin, p.Partition, 1-p.Leader))
			}
		}
		return err
	})
}

// abortTransaction puts an aborted transaction between two committed ones of the same producer. It
// shares a track with the restarts, as a commit cut off by one would leave the recount in doubt.
func (r *round) abortTransaction(t turn) error {
	const longest = 15 * time.Minute // that a broker allows by default
	client, err := r.kafka.producingClient(r.ctx, kgo.TransactionalID("faults"), kgo.TransactionTimeout(longest),
		kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(r.ctx, patience())
	defer cancel()
	events := recount.NewEvents(t.Uint64(), days, users, keys)
	for _, outcome := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit} {
		if err := client.BeginTransaction(); err != nil {
			return err
		}
		values := take(events, 1000)
		var records []*kgo.Record
		for _, value := range values {
			records = append(records, kgo.SliceRecord(value))
		}
		if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
			return err
		}
		retry.Sleep(ctx, 200*time.Millisecond) // so that workers meet it open, and other records land inside it
		if err := client.EndTransaction(ctx, outcome); err != nil {
			return err
		}
		if outcome == kgo.TryCommit {
			r.ledger.enter(values)
		}
	}
	return nil
}
