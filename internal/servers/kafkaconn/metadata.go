package kafkaconn

import (
	"context"
	"errors"
	"fmt"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Describe returns a topic's id and leaders, without creating it as kafka-go's own lookup may.
func (c *Conn) Describe(ctx context.Context, topic string) (kmsg.MetadataResponseTopic, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	res, err := c.Ask(ctx, AnyBroker, req)
	if err != nil {
		return kmsg.MetadataResponseTopic{}, c.Explain(err)
	}
	topics := res.(*kmsg.MetadataResponse).Topics
	if len(topics) != 1 || errors.Is(Code(topics[0].ErrorCode), kafka.UnknownTopicOrPartition) {
		return kmsg.MetadataResponseTopic{}, fmt.Errorf("kafka topic %q does not exist; create it, or correct kafka.topics", topic)
	}
	if err := Code(topics[0].ErrorCode); err != nil {
		return topics[0], c.Explain(fmt.Errorf("topic %q: %w", topic, err))
	}
	return topics[0], nil
}
