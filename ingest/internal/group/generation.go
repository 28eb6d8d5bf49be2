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
	// Assigned is what the leader gave this member.
	Assigned []kmsg.ConsumerMemberAssignmentTopic
	// Cards has each member's, this one's too, in an order that all members see alike.
	Cards []string

	member     membership
	number     int32
	subscribed bool           // to its topics, under the protocol that the group chose
	partitions map[string]int // by topic; only the leader has them
}

func (g *Generation) run(ctx context.Context, work func(context.Context, *Generation) error) error {
	// Heartbeats outlive ctx, so that the partitions stay ours while the work finishes.
	living, die := context.WithCancel(context.WithoutCancel(ctx))
	assigned, revoke := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer die()
	for _, watch := range []func(context.Context){g.beat, g.watchPartitions} {
		watchers.Go(func() {
			defer revoke()
			watch(living)
		})
	}
	defer revoke()
	return work(assigned, g)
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
	if len(next) == 0 || !g.subscribed {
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
