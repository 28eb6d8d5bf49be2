package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

// The group uses ownProtocol when all its members are workers. The release of schema version 3, like most other programs, knows
// only commonProtocol. Under that one a worker subscribes to nothing, so that it takes no partition from them.
const (
	ownProtocol    = "headcount"
	commonProtocol = "range"
)

// Both are reasons to stay away from the group for a while.
var (
	// errLeading makes way for a leader that assigns partitions, without which the other program would get none.
	errLeading = errors.New("has another program in it, which must lead it; give headcount a kafka.group of its own")
	// errNotClassic stands for the state Dead, in which Kafka describes any group that is not a classic one, even to a member.
	errNotClassic = errors.New("does not say who its members are, as happens while a consumer with group.protocol=consumer (KIP-848) " +
		"is in it; give headcount a kafka.group of its own, or stop that consumer")
)

func protocol(name string, topics []string, metadata string) kmsg.JoinGroupRequestProtocol {
	subscription := kmsg.ConsumerMemberMetadata{Topics: topics, UserData: []byte(metadata)}
	return kmsg.JoinGroupRequestProtocol{Name: name, Metadata: subscription.AppendTo(nil)}
}

func (m *membership) joinOnce(ctx context.Context, metadata string) (*Generation, error) {
	req := kmsg.NewPtrJoinGroupRequest()
	req.Group, req.MemberID, req.ProtocolType = m.cfg.Group, m.id, "consumer"
	req.SessionTimeoutMillis = int32(m.cfg.SessionTimeout.Milliseconds())
	req.RebalanceTimeoutMillis = req.SessionTimeoutMillis
	req.Protocols = []kmsg.JoinGroupRequestProtocol{protocol(ownProtocol, m.cfg.Topics, metadata), protocol(commonProtocol, nil, metadata)}
	res, err := m.conn.Ask(ctx, m.coordinator, req)
	if err != nil {
		return nil, err
	}
	joined := res.(*kmsg.JoinGroupResponse)
	m.id = cmp.Or(joined.MemberID, m.id)
	if err := kafkaconn.Code(joined.ErrorCode); err != nil {
		return nil, err
	}

	g := &Generation{member: *m, number: joined.Generation}
	g.shared = joined.Protocol == nil || *joined.Protocol != ownProtocol
	if g.shared && joined.LeaderID == m.id {
		return nil, fmt.Errorf("the group %q %w", m.cfg.Group, errLeading)
	}
	if err := g.sync(ctx); err != nil {
		return nil, err
	}
	return g, g.readMembers(ctx)
}

// sync ends the rebalance. As the leader it assigns nothing, and as a follower it heeds no assignment.
func (g *Generation) sync(ctx context.Context) error {
	m := &g.member
	req := kmsg.NewPtrSyncGroupRequest()
	req.Group, req.MemberID, req.Generation = m.cfg.Group, m.id, g.number
	res, err := m.conn.Ask(ctx, m.coordinator, req)
	if err != nil {
		return err
	}
	return kafkaconn.Code(res.(*kmsg.SyncGroupResponse).ErrorCode)
}

// readMembers asks the coordinator, as only the leader is told who the members are, and that may be another program.
func (g *Generation) readMembers(ctx context.Context) error {
	m := &g.member
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{m.cfg.Group}
	res, err := m.conn.Ask(ctx, m.coordinator, req)
	if err != nil {
		return err
	}
	for _, described := range res.(*kmsg.DescribeGroupsResponse).Groups {
		if err := kafkaconn.Code(described.ErrorCode); err != nil {
			return err
		}
		if described.State == "Dead" {
			return fmt.Errorf("the group %q %w", m.cfg.Group, errNotClassic)
		}
		if described.State != "Stable" {
			return fmt.Errorf("the group's state is %q: %w", described.State, kafka.RebalanceInProgress)
		}
		slices.SortFunc(described.Members, func(a, b kmsg.DescribeGroupsResponseGroupMember) int {
			return cmp.Compare(a.MemberID, b.MemberID)
		})
		for _, member := range described.Members {
			var subscription kmsg.ConsumerMemberMetadata
			_ = subscription.ReadFrom(member.ProtocolMetadata) // what another program wrote need not be readable
			g.Members = append(g.Members, string(subscription.UserData))
		}
	}
	return nil
}
