package ingest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

const (
	readCommitted = 1
	fetchWaitMS   = 500
	// A bad checksum may be the network's doing, so a batch is fetched this often before it is given up.
	checksumTries = 3
)

// ErrMoved says that the cursor's place is not in the log: the records expired, or the topic is another.
var ErrMoved = errors.New("the log no longer holds this offset")

// Truncation says that the log was cut below the cursor's place. Offsets from At on may be other records now.
type Truncation struct{ At int64 }

func (t Truncation) Error() string { return fmt.Sprintf("the log was truncated at offset %d", t.At) }

// Place is the next offset to read, and the leader epoch of the batch before it, or -1.
type Place struct {
	Offset int64
	Epoch  int32
}

// Cursor reads one partition in order.
type Cursor struct {
	client    *Client
	topic     Topic
	partition int32
	place     Place
	ahead     []Place
	maxBytes  int32

	id           [16]byte
	leader       *kmsg.MetadataResponseTopicPartition // nil until located, and after any error
	end          int64
	badChecksums int
}

// Cursor starts reading a partition at from, about maxBytes at a time. Ahead are places that other
// readers have reached: a truncation below one of them stops this cursor too.
func (c *Client) Cursor(topic Topic, partition int32, from Place, maxBytes int, ahead ...Place) *Cursor {
	return &Cursor{client: c, topic: topic, partition: partition, place: from, ahead: ahead, maxBytes: int32(maxBytes)}
}

// Fetch fills f with the next records, perhaps none, reusing its memory.
// After any error but ErrMoved or a Truncation, call it again.
func (c *Cursor) Fetch(ctx context.Context, f *Fetch) error {
	err := c.fetch(ctx, f)
	if err == nil {
		return nil
	}
	c.leader = nil
	if errors.Is(err, kafka.OffsetOutOfRange) {
		if err = c.Verify(ctx); err == nil {
			err = ErrMoved
		}
	}
	if errors.Is(err, ErrMoved) || errors.As(err, new(Truncation)) {
		return err
	}
	return c.client.conn.Explain(fmt.Errorf("fetch %v: %w", Partition{c.topic.Name, c.partition}, err))
}

func (c *Cursor) fetch(ctx context.Context, f *Fetch) error {
	if c.leader == nil {
		if err := c.Verify(ctx); err != nil {
			return err
		}
	}
	// With the topic's id and the leader's epoch, the broker itself refuses a log that has changed.
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = c.partition, c.leader.LeaderEpoch, c.place.Offset, c.maxBytes
	req := kmsg.NewPtrFetchRequest()
	req.ReplicaID, req.SessionEpoch, req.IsolationLevel = -1, -1, readCommitted
	// The partition's limit is enough, and kfake omits the aborted transactions on reaching the request's.
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = fetchWaitMS, 1, math.MaxInt32
	req.Topics = []kmsg.FetchRequestTopic{{Topic: c.topic.Name, TopicID: c.id, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
	newest := int16(13)
	if c.topic.ID == "" {
		newest = 12
	}
	if cap(f.buf) > 4*int(c.maxBytes) {
		f.buf = nil // grown for one huge batch
	}
	res, err := c.client.conn.Ask(ctx, c.leader.Leader, req, 9, newest, &f.buf)
	if err != nil {
		return err
	}
	f.end = c.end // a throttled answer has none, and f may hold an older one
	if err := f.load(res.(*kmsg.FetchResponse), c.topic.Name, c.place, c.badChecksums+1 >= checksumTries); err != nil {
		if errors.Is(err, errChecksum) {
			c.badChecksums++
		}
		return err
	}
	c.place, c.end, c.badChecksums = f.next, f.end, 0
	return nil
}

// Verify finds the partition's leader, and checks that its log still leads up to the cursor's place.
func (c *Cursor) Verify(ctx context.Context) error {
	meta, err := c.client.conn.Describe(ctx, c.topic.Name)
	if err != nil {
		return err
	}
	if topicID(meta.TopicID) != c.topic.ID {
		return ErrMoved
	}
	i := slices.IndexFunc(meta.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == c.partition })
	if i < 0 || meta.Partitions[i].Leader < 0 {
		return kafka.LeaderNotAvailable
	}
	leader := &meta.Partitions[i]
	c.ahead = slices.DeleteFunc(c.ahead, func(p Place) bool { return p.Offset < c.place.Offset || p == c.place })
	for _, place := range append([]Place{c.place}, c.ahead...) {
		end, err := c.endOfEpoch(ctx, leader, place)
		if err != nil {
			return err
		}
		if end < place.Offset {
			return Truncation{At: end}
		}
	}
	c.id, c.leader = meta.TopicID, leader
	return nil
}

// endOfEpoch asks where the epoch last read ends in the leader's log. For an epoch that the leader
// cannot place, the end of its own epoch, which is the end of the log, is the only bound there is.
func (c *Cursor) endOfEpoch(ctx context.Context, leader *kmsg.MetadataResponseTopicPartition, place Place) (int64, error) {
	for _, epoch := range []int32{place.Epoch, leader.LeaderEpoch} {
		if epoch < 0 || place.Offset == 0 {
			continue
		}
		req := kmsg.NewPtrOffsetForLeaderEpochRequest()
		req.ReplicaID = -1
		asked := kmsg.OffsetForLeaderEpochRequestTopicPartition{
			Partition: c.partition, CurrentLeaderEpoch: leader.LeaderEpoch, LeaderEpoch: epoch}
		req.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: c.topic.Name}}
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, asked)
		res, err := c.client.conn.Ask(ctx, leader.Leader, req, 2, 4, nil)
		if err != nil {
			return 0, err
		}
		for _, t := range res.(*kmsg.OffsetForLeaderEpochResponse).Topics {
			for _, p := range t.Partitions {
				if err := kafkaconn.Code(p.ErrorCode); err != nil || p.EndOffset >= 0 {
					return p.EndOffset, err
				}
			}
		}
	}
	return place.Offset, nil
}
