package kafkaconn

import (
	"context"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// TopicSettings reads some of a topic's settings. Some brokers do not tell them, or not to every user.
func (c *Conn) TopicSettings(ctx context.Context, topic string, names ...string) (map[string]string, error) {
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: names}}
	res, err := c.Ask(ctx, AnyBroker, req)
	if err != nil {
		return nil, err
	}
	told := map[string]string{}
	for _, resource := range res.(*kmsg.DescribeConfigsResponse).Resources {
		if err := Code(resource.ErrorCode); err != nil {
			return nil, fmt.Errorf("read %s of topic %q: %w", names[0], topic, err)
		}
		for _, setting := range resource.Configs {
			if setting.Value != nil {
				told[setting.Name] = *setting.Value
			}
		}
	}
	return told, nil
}

// Retention is how much a topic keeps of each partition. A negative limit is none.
type Retention struct{ Millis, Bytes int64 }

// Retention reads a topic's limits.
func (c *Conn) Retention(ctx context.Context, topic string) (Retention, error) {
	const byTime, bySize = "retention.ms", "retention.bytes"
	told, err := c.TopicSettings(ctx, topic, byTime, bySize)
	if err != nil {
		return Retention{}, err
	}
	millis, noTime := strconv.ParseInt(told[byTime], 10, 64)
	bytes, noSize := strconv.ParseInt(told[bySize], 10, 64)
	if noTime != nil || noSize != nil {
		return Retention{}, fmt.Errorf("the broker gives %s as %q and %s as %q", byTime, told[byTime], bySize, told[bySize])
	}
	return Retention{Millis: millis, Bytes: bytes}, nil
}
