package group

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

// Generation is the group between two rebalances.
type Generation struct {
	// Members has the metadata of each, this one's too, in an order that all members see alike.
	Members []string

	member membership
	number int32
	shared bool // with another program, so that its protocol is commonProtocol
}

func (g *Generation) run(ctx context.Context, work func(context.Context, *Generation) error) error {
	// Heartbeats outlive ctx, so that no other member takes over while the work finishes.
	living, die := context.WithCancel(context.WithoutCancel(ctx))
	current, end := context.WithCancel(ctx)
	var beating sync.WaitGroup
	defer beating.Wait()
	defer die()
	beating.Go(func() {
		defer end()
		g.beat(living)
	})
	return work(current, g)
}

// beat returns when a heartbeat fails, as it does at a rebalance, or when ctx ends.
func (g *Generation) beat(ctx context.Context) {
	m := &g.member
	for retry.Sleep(ctx, min(time.Second, m.cfg.SessionTimeout/6)) {
		req := kmsg.NewPtrHeartbeatRequest()
		req.Group, req.MemberID, req.Generation = m.cfg.Group, m.id, g.number
		res, err := m.conn.Ask(ctx, m.coordinator, req)
		if err != nil || res.(*kmsg.HeartbeatResponse).ErrorCode != 0 {
			return
		}
	}
}

// commitTimeout is short, as the caller has more important work.
const commitTimeout = 5 * time.Second

// Commit stores the next offset of partitions, by topic. It leaves alone a group in which another program may rely on them.
func (g *Generation) Commit(next map[string]map[int32]int64) error {
	if len(next) == 0 || g.shared {
		return nil
	}
	m := &g.member
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group, req.MemberID, req.Generation = m.cfg.Group, m.id, g.number
	for topic, offsets := range next {
		commits := kmsg.OffsetCommitRequestTopic{Topic: topic}
		for partition, offset := range offsets {
			commit := kmsg.NewOffsetCommitRequestTopicPartition()
			commit.Partition, commit.Offset = partition, offset
			commits.Partitions = append(commits.Partitions, commit)
		}
		req.Topics = append(req.Topics, commits)
	}
	ctx, cancel := context.WithTimeout(context.Background(), commitTimeout)
	defer cancel()
	res, err := m.conn.Ask(ctx, m.coordinator, req)
	if err != nil {
		return err
	}
	var failures []error
	for _, topic := range res.(*kmsg.OffsetCommitResponse).Topics {
		for _, partition := range topic.Partitions {
			failures = append(failures, kafkaconn.Code(partition.ErrorCode))
		}
	}
	return errors.Join(failures...)
}
