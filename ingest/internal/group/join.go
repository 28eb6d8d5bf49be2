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

// The group uses ownProtocol when every member has a card. The release of schema version 3, like most other programs, knows
// only commonProtocol. Under that one a member with a card subscribes to nothing, so that it takes no partition from them.
const (
	ownProtocol    = "headcount"
	commonProtocol = "range"
)

// subscription is a member, as the others see it.
type subscription struct {
	id string
	kmsg.ConsumerMemberMetadata
}

// subscriptionOf leaves the topics and the card empty if another program wrote what we cannot read.
func subscriptionOf(id string, metadata []byte) subscription {
	s := subscription{id: id}
	if s.ReadFrom(metadata) != nil {
		return subscription{id: id}
	}
	return s
}

func sortByID(members []subscription) {
	slices.SortFunc(members, func(a, b subscription) int { return cmp.Compare(a.id, b.id) })
}

// protocols lists those that the member can use, the one that it prefers first.
func (m *membership) protocols(card string) []kmsg.JoinGroupRequestProtocol {
	offer := func(name string, topics []string) kmsg.JoinGroupRequestProtocol {
		metadata := kmsg.ConsumerMemberMetadata{Topics: topics, UserData: []byte(card)}
		return kmsg.JoinGroupRequestProtocol{Name: name, Metadata: metadata.AppendTo(nil)}
	}
	if card == "" {
		return []kmsg.JoinGroupRequestProtocol{offer(commonProtocol, m.cfg.Topics)}
	}
	return []kmsg.JoinGroupRequestProtocol{offer(ownProtocol, m.cfg.Topics), offer(commonProtocol, nil)}
}

func (m *membership) joinOnce(ctx context.Context, card string) (*Generation, error) {
	req := kmsg.NewPtrJoinGroupRequest()
	req.Group, req.MemberID, req.ProtocolType = m.cfg.Group, m.id, "consumer"
	req.SessionTimeoutMillis = int32(m.cfg.SessionTimeout.Milliseconds())
	req.RebalanceTimeoutMillis = req.SessionTimeoutMillis
	req.Protocols = m.protocols(card)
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
	g.subscribed = joined.Protocol != nil && *joined.Protocol == req.Protocols[0].Name
	var plan []kmsg.SyncGroupRequestGroupAssignment
	if joined.LeaderID == m.id {
		plan = g.lead(ctx, joined.Members)
	}
	if err := g.sync(ctx, plan); err != nil {
		return nil, err
	}
	return g, g.readCards(ctx)
}

func (g *Generation) sync(ctx context.Context, plan []kmsg.SyncGroupRequestGroupAssignment) error {
	m := &g.member
	req := kmsg.NewPtrSyncGroupRequest()
	req.Group, req.MemberID, req.Generation, req.GroupAssignment = m.cfg.Group, m.id, g.number, plan
	res, err := m.conn.Ask(ctx, m.coordinator, req)
	if err != nil {
		return err
	}
	synced := res.(*kmsg.SyncGroupResponse)
	if err := kafkaconn.Code(synced.ErrorCode); err != nil || len(synced.MemberAssignment) == 0 {
		return err
	}
	var assignment kmsg.ConsumerMemberAssignment
	err = assignment.ReadFrom(synced.MemberAssignment)
	g.Assigned = assignment.Topics
	return err
}

// errNotClassic stands for the state Dead, in which Kafka describes any group that is not a classic one, even to a member.
var errNotClassic = errors.New("does not say who its members are, as happens while a consumer with group.protocol=consumer (KIP-848) " +
	"is in it; give headcount a kafka.group of its own, or stop that consumer")

// readCards asks the coordinator, as only the leader is told who the members are, and that may be another program.
func (g *Generation) readCards(ctx context.Context) error {
	m := &g.member
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{m.cfg.Group}
	res, err := m.conn.Ask(ctx, m.coordinator, req)
	if err != nil {
		return err
	}
	var members []subscription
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
		for _, member := range described.Members {
			members = append(members, subscriptionOf(member.MemberID, member.ProtocolMetadata))
		}
	}
	sortByID(members)
	for _, member := range members {
		g.Cards = append(g.Cards, string(member.UserData))
	}
	return nil
}
