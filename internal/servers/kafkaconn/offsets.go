package kafkaconn

import (
	"context"
	"errors"
	"maps"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Mark is a place in each partition's log.
type Mark struct {
	millis    int64
	isolation int8
}

// The first retained offset, the end of what is committed, and the end.
var (
	Start  = Mark{millis: -2}
	Stable = Mark{millis: -1, isolation: 1}
	End    = Mark{millis: -1}
)

// NoRecord is the offset at a time that is later than all of a partition's records.
const NoRecord = -1

// Offsets asks a leader where a mark is in some partitions. It returns those that answered, and an error if any did not.
func (c *Conn) Offsets(ctx context.Context, leader int32, topic string, partitions []int32, mark Mark) (map[int32]int64, error) {
	asked := kmsg.ListOffsetsRequestTopic{Topic: topic}
	for _, index := range partitions {
		asked.Partitions = append(asked.Partitions,
			kmsg.ListOffsetsRequestTopicPartition{Partition: index, CurrentLeaderEpoch: -1, Timestamp: mark.millis})
	}
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel, req.Topics = mark.isolation, []kmsg.ListOffsetsRequestTopic{asked}
	res, err := c.Ask(ctx, leader, req)
	if err != nil {
		return nil, err
	}
	offsets, failure := map[int32]int64{}, errors.New("no answer")
	for _, t := range res.(*kmsg.ListOffsetsResponse).Topics {
		for _, p := range t.Partitions {
			if err := Code(p.ErrorCode); err != nil {
				failure = err
			} else {
				offsets[p.Partition] = p.Offset
			}
		}
	}
	if len(offsets) < len(partitions) {
		return offsets, failure
	}
	return offsets, nil
}

// OffsetsAt is Offsets for the first record of each partition whose Unix time is millis or later.
func (c *Conn) OffsetsAt(ctx context.Context, topic string, millis int64) (map[int32]int64, error) {
	meta, err := c.Describe(ctx, topic)
	errs := []error{err}
	all := map[int32]int64{}
	for leader, partitions := range ByLeader(meta) {
		offsets, err := c.Offsets(ctx, leader, topic, partitions, Mark{millis: millis})
		maps.Copy(all, offsets)
		errs = append(errs, err)
	}
	return all, errors.Join(errs...)
}

// ByLeader lists the partitions that each broker leads.
func ByLeader(meta kmsg.MetadataResponseTopic) map[int32][]int32 {
	led := map[int32][]int32{}
	for _, p := range meta.Partitions {
		led[p.Leader] = append(led[p.Leader], p.Partition)
	}
	return led
}
