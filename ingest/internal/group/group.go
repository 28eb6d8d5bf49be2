// Package group keeps a member in a Kafka consumer group, and says who else is there.
//
// It assigns no partition. Anyone can join a group, even another installation with another database, and only a worker can tell
// which members are its peers. So each member joins with metadata, and the workers share out the partitions from that.
//
// kafka-go's own group asks for metadata in a way that creates a deleted topic again, and does not say who else
// is in the group. So this package speaks the classic group protocol itself, over kafka-go's connections.
package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

const (
	joinBackoff  = 500 * time.Millisecond
	leaveTimeout = 3 * time.Second
	// absence is long, as each join stops the other program that is in the group. No rebalance outlasts the session's timeout.
	absence = 10 * time.Second
	// mostJoins ends a run of joins that Kafka asks to repeat, so that it is reported, and has pauses.
	mostJoins = 20
)

// Member is what a program does in the group.
type Member struct {
	// Metadata is asked for before each join. Its text is shown to the other members.
	Metadata func(context.Context) (string, error)
	// Work runs once for each generation, with a context that ends with it. When Work returns nil the member joins again.
	Work func(context.Context, *Generation) error
	// Failed hears of each failure to join. Those are tried again.
	Failed func(error)
}

// membership is one member's standing with the group's coordinator.
type membership struct {
	conn        *kafkaconn.Conn
	cfg         config.Kafka
	coordinator int32
	id          string // empty until the coordinator gives one
}

// Run takes part in the group until ctx ends, or until one of the member's functions or the broker refuses to go on.
func Run(ctx context.Context, conn *kafkaconn.Conn, cfg config.Kafka, member Member) error {
	m := &membership{conn: conn, cfg: cfg}
	defer m.leave(ctx)
	for ctx.Err() == nil {
		metadata, err := member.Metadata(ctx)
		var generation *Generation
		if err == nil {
			generation, err = m.join(ctx, metadata)
		}
		explained := conn.Explain(err)
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, errNotClassic), errors.Is(err, errLeading):
			m.leave(ctx)
			member.Failed(err)
			retry.Sleep(ctx, min(absence, cfg.SessionTimeout))
		case retry.Refused(explained):
			return explained
		case err != nil:
			member.Failed(explained)
			retry.Sleep(ctx, joinBackoff)
		default:
			if err := generation.run(ctx, member.Work); err != nil {
				return err
			}
		}
	}
	return nil
}

// join returns once the group is at rest with this member in it.
func (m *membership) join(ctx context.Context, metadata string) (*Generation, error) {
	if err := m.findCoordinator(ctx); err != nil {
		return nil, err
	}
	for joins := 1; ; joins++ {
		generation, err := m.joinOnce(ctx, metadata)
		switch {
		case err != nil && joins == mostJoins:
			return nil, fmt.Errorf("the group %q has not come to rest in %d joins: %w", m.cfg.Group, joins, err)
		case errors.Is(err, kafka.UnknownMemberId) && m.id != "":
			m.id = ""
		case errors.Is(err, kafka.MemberIDRequired), errors.Is(err, kafka.RebalanceInProgress), errors.Is(err, kafka.IllegalGeneration):
		default:
			return generation, err
		}
	}
}

func (m *membership) findCoordinator(ctx context.Context) error {
	req := kmsg.NewPtrFindCoordinatorRequest()
	req.CoordinatorKey = m.cfg.Group
	res, err := m.conn.Ask(ctx, kafkaconn.AnyBroker, req)
	if err != nil {
		return err
	}
	found := res.(*kmsg.FindCoordinatorResponse)
	m.coordinator = found.NodeID
	return kafkaconn.Code(found.ErrorCode)
}

// leave lets the others take over at once. If it fails, they do after the session's timeout.
func (m *membership) leave(ctx context.Context) {
	if m.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	req := kmsg.NewPtrLeaveGroupRequest()
	req.Group, req.MemberID = m.cfg.Group, m.id
	_, _ = m.conn.Ask(ctx, m.coordinator, req)
	m.id = ""
}
