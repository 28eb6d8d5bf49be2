package faults

import (
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/headcount/headcount/test/testrig/apache"
)

type apacheCluster struct{ *apache.Cluster }

func startApache(t *testing.T, brokers int) (cluster, []string) {
	c := apache.Start(t, brokers)
	return apacheCluster{c}, c.Brokers
}

func (c apacheCluster) stop(id int) { c.Kill(id) }

func (c apacheCluster) start(ctx context.Context, id int) error { return c.Restart(ctx, id) }

// elect puts the leader first among the replicas, as Kafka elects no other on request.
func (apacheCluster) elect(ctx context.Context, admin *kadm.Client, partition, leader int32) error {
	var order kadm.AlterPartitionAssignmentsReq
	order.Assign(topic, partition, []int32{leader, 1 - leader})
	if res, err := admin.AlterPartitionAssignments(ctx, order); err != nil || res.Error() != nil {
		return errors.Join(err, res.Error())
	}
	_, err := admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, kadm.TopicsSet{topic: {partition: {}}})
	return err
}
