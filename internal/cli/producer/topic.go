package producer

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/servers/kafkaconn"
	"github.com/headcount/headcount/internal/servers/stack"
)

// findTopic leaves a missing topic of any other Kafka to its owner, who must choose its partitions and its retention.
func (p *Producer) findTopic(ctx context.Context, conn *kafkaconn.Conn, topic string) error {
	_, err := conn.Describe(ctx, topic)
	if err == nil || !isDev(ctx, conn) {
		return err
	}
	const brokersDefault = -1
	_, err = kadm.NewClient(p.client).CreateTopic(ctx, brokersDefault, brokersDefault, nil, topic)
	p.MadeTopic = err == nil
	return err
}

func isDev(ctx context.Context, conn *kafkaconn.Conn) bool {
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeBroker, ConfigNames: []string{stack.DevSetting}}}
	res, err := conn.Ask(ctx, kafkaconn.AnyBroker, req)
	if err != nil {
		return false
	}
	isMark := func(c kmsg.DescribeConfigsResponseResourceConfig) bool {
		return c.Name == stack.DevSetting && c.Value != nil
	}
	told := res.(*kmsg.DescribeConfigsResponse).Resources
	return len(told) == 1 && slices.ContainsFunc(told[0].Configs, isMark)
}
