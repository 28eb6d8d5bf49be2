package group

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

const partitionCheck = 5 * time.Second

// lead shares out each topic among those who subscribe to it.
func (g *Generation) lead(ctx context.Context, joined []kmsg.JoinGroupResponseMember) (plan []kmsg.SyncGroupRequestGroupAssignment) {
	var members []subscription
	for _, member := range joined {
		members = append(members, subscriptionOf(member.MemberID, member.ProtocolMetadata))
	}
	sortByID(members)
	subscribers := map[string][]int{}
	for i, member := range members {
		for _, topic := range member.Topics {
			subscribers[topic] = append(subscribers[topic], i)
		}
	}
	g.partitions = map[string]int{}
	assignments := make([]kmsg.ConsumerMemberAssignment, len(members))
	for nth, topic := range slices.Sorted(maps.Keys(subscribers)) {
		// A topic that cannot be described has no partitions for now, and watchPartitions keeps looking.
		g.partitions[topic], _ = g.countPartitions(ctx, topic)
		shares := map[int][]int32{}
		for partition := range int32(g.partitions[topic]) {
			owner := subscribers[topic][kafkaconn.Owner(nth, partition, len(subscribers[topic]))]
			shares[owner] = append(shares[owner], partition)
		}
		for owner, share := range shares {
			assigned := kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: share}
			assignments[owner].Topics = append(assignments[owner].Topics, assigned)
		}
	}
	for i, member := range members {
		plan = append(plan, kmsg.SyncGroupRequestGroupAssignment{MemberID: member.id, MemberAssignment: assignments[i].AppendTo(nil)})
	}
	return plan
}

func (g *Generation) countPartitions(ctx context.Context, topic string) (count int, known bool) {
	meta, err := g.member.conn.Describe(ctx, topic)
	return len(meta.Partitions), err == nil || errors.Is(err, kafkaconn.ErrNoTopic)
}

// watchPartitions returns when a topic no longer has the partitions that this leader shared out, or when ctx ends.
func (g *Generation) watchPartitions(ctx context.Context) {
	for retry.Sleep(ctx, partitionCheck) {
		for topic, shared := range g.partitions {
			if count, known := g.countPartitions(ctx, topic); known && count != shared {
				return
			}
		}
	}
}
