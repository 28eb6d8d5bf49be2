package kafkaconn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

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

// At is the first record whose Unix time is millis or later.
func At(millis int64) Mark { return Mark{millis: millis} }

// NoRecord is the offset at a time that is later than all of a partition's records.
const NoRecord = -1

// OffsetsAtLeader asks a leader where a mark is in some partitions. It returns those that answered, and an error if any did not.
func (c *Conn) OffsetsAtLeader(ctx context.Context, leader int32, topic string, partitions []int32, mark Mark) (map[int32]int64, error) {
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
	for _, index := range partitions {
		if _, answered := offsets[index]; !answered {
			return offsets, fmt.Errorf("offsets of %s/%d: %w", topic, index, failure)
		}
	}
	return offsets, nil
}

// Offsets returns where each mark is in a topic's partitions. One that did not answer for a mark is not asked for the later ones,
// so a broker that hangs is waited for once. The error says which did not answer.
func (c *Conn) Offsets(ctx context.Context, topic string, marks ...Mark) (map[Mark]map[int32]int64, error) {
	meta, err := c.Describe(ctx, topic)
	errs := []error{err}
	led := map[int32][]int32{}
	for _, p := range meta.Partitions {
		led[p.Leader] = append(led[p.Leader], p.Partition)
	}
	all := map[Mark]map[int32]int64{}
	for _, mark := range marks {
		all[mark] = map[int32]int64{}
	}
	for leader, partitions := range led {
		for i := 0; i < len(marks) && len(partitions) > 0; i++ {
			found, err := c.OffsetsAtLeader(ctx, leader, topic, partitions, marks[i])
			errs = append(errs, c.Explain(err))
			maps.Copy(all[marks[i]], found)
			partitions = slices.Sorted(maps.Keys(found))
		}
	}
	return all, errors.Join(errs...)
}
