package ingest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/headcount/headcount/internal/retry"
)

// Assignment is this member's share of the partitions, until the next rebalance.
type Assignment struct {
	Partitions []Partition
	generation *kafka.Generation
}

// Commit tells the group how far each partition is checkpointed. Only lag tools read it.
func (a Assignment) Commit(next map[Partition]int64) error {
	offsets := map[string]map[int]int64{}
	for p, offset := range next {
		if offsets[p.Topic] == nil {
			offsets[p.Topic] = map[int]int64{}
		}
		offsets[p.Topic][int(p.Index)] = offset
	}
	return a.generation.CommitOffsets(offsets)
}

// Consume joins the group and calls work for each assignment, with a context that ends when it is
// revoked. When work returns nil the member rejoins. Failures to join go to failed, and are retried.
func (c *Client) Consume(ctx context.Context, failed func(error), work func(context.Context, Assignment) error) error {
	group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		ID: c.cfg.Group, Brokers: c.cfg.Brokers, Topics: c.cfg.Topics, Dialer: c.conn.Dialer,
		SessionTimeout:        c.cfg.SessionTimeout,
		RebalanceTimeout:      c.cfg.SessionTimeout,
		HeartbeatInterval:     min(time.Second, c.cfg.SessionTimeout/6),
		JoinGroupBackoff:      500 * time.Millisecond,
		WatchPartitionChanges: true,
	})
	if err != nil {
		return err
	}
	defer leave(group)
	for {
		generation, err := group.Next(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err = c.conn.Explain(err); retry.Refused(err) {
			return err
		} else if err != nil {
			failed(err)
			continue
		}
		done := make(chan error, 1)
		generation.Start(func(revoked context.Context) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(revoked, cancel)()
			done <- work(ctx, assignment(generation))
		})
		if err := <-done; err != nil || ctx.Err() != nil {
			return err
		}
	}
}

// leave does not wait out a join in progress, which the broker may hold for a whole session timeout.
func leave(group *kafka.ConsumerGroup) {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		group.Close()
	}()
	select {
	case <-closed:
	case <-time.After(3 * time.Second):
	}
}

func assignment(generation *kafka.Generation) Assignment {
	a := Assignment{generation: generation}
	for topic, assigned := range generation.Assignments {
		for _, p := range assigned {
			a.Partitions = append(a.Partitions, Partition{topic, int32(p.ID)})
		}
	}
	slices.SortFunc(a.Partitions, func(a, b Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
	})
	return a
}
