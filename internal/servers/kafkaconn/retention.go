package kafkaconn

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Retention is how much a topic keeps of each partition. A negative limit is none.
type Retention struct{ Millis, Bytes int64 }

// Retention reads a topic's limits. Some brokers do not tell them, or not to every user.
func (c *Conn) Retention(ctx context.Context, topic string) (Retention, error) {
	const byTime, bySize = "retention.ms", "retention.bytes"
	req := kmsg.NewPtrDescribeConfigsRequest()
	req.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{byTime, bySize}}}
	res, err := c.Ask(ctx, AnyBroker, req)
	if err != nil {
		return Retention{}, err
	}
	told := map[string]string{}
	for _, resource := range res.(*kmsg.DescribeConfigsResponse).Resources {
		if err := Code(resource.ErrorCode); err != nil {
			return Retention{}, err
		}
		for _, setting := range resource.Configs {
			if setting.Value != nil {
				told[setting.Name] = *setting.Value
			}
		}
	}
	millis, noTime := strconv.ParseInt(told[byTime], 10, 64)
	bytes, noSize := strconv.ParseInt(told[bySize], 10, 64)
	if noTime != nil || noSize != nil {
		return Retention{}, fmt.Errorf("the broker gives %s as %q and %s as %q", byTime, told[byTime], bySize, told[bySize])
	}
	return Retention{Millis: millis, Bytes: bytes}, nil
}

// NoRecord is the offset at a time that is later than all of a partition's records.
const NoRecord = -1

// OffsetsAt returns the offset of each partition's first record whose Unix time is millis or later.
// It returns those that answered, and an error if any did not.
func (c *Conn) OffsetsAt(ctx context.Context, topic string, millis int64) (map[int32]int64, error) {
	meta, err := c.Describe(ctx, topic)
	if err != nil {
		return nil, err
	}
	led := map[int32][]kmsg.ListOffsetsRequestTopicPartition{}
	for _, p := range meta.Partitions {
		asked := kmsg.ListOffsetsRequestTopicPartition{Partition: p.Partition, CurrentLeaderEpoch: -1, Timestamp: millis}
		led[p.Leader] = append(led[p.Leader], asked)
	}
	offsets := map[int32]int64{}
	var errs []error
	for leader, partitions := range led {
		req := kmsg.NewPtrListOffsetsRequest()
		req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: partitions}}
		res, err := c.Ask(ctx, leader, req)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		for _, t := range res.(*kmsg.ListOffsetsResponse).Topics {
			for _, p := range t.Partitions {
				if err := Code(p.ErrorCode); err != nil {
					errs = append(errs, err)
				} else {
					offsets[p.Partition] = p.Offset
				}
			}
		}
	}
	return offsets, errors.Join(errs...)
}
