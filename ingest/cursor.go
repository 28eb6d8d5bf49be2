package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

// A bad checksum may be the network's doing, so a batch is fetched this often before it is given up.
const checksumTries = 3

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
	detour       *detour
	end          int64
	badChecksums int
	alone        bool // its next request must have no other partition
}

func (c *Cursor) at() Partition { return Partition{c.topic.Name, c.partition} }

// Cursor starts reading a partition at from, about maxBytes at a time. Ahead are places that other
// readers have reached: a truncation below one of them stops this cursor too.
func (c *Client) Cursor(topic Topic, partition int32, from Place, maxBytes int, ahead ...Place) *Cursor {
	return &Cursor{client: c, topic: topic, partition: partition, place: from, ahead: slices.Clone(ahead), maxBytes: int32(maxBytes)}
}

// Fetch fills f with the next records, perhaps none. A Reader does this for many cursors at once.
// After any error but ErrMoved or a Truncation, call it again.
func (c *Cursor) Fetch(ctx context.Context, f *Fetch) error {
	if err := c.fetch(ctx, f); err != nil {
		return c.explain(ctx, err)
	}
	return nil
}

func (c *Cursor) fetch(ctx context.Context, f *Fetch) error {
	if c.leader == nil {
		if err := c.Verify(ctx); err != nil {
			return err
		}
	}
	answers, err := c.client.fetch(ctx, []*Cursor{c}, 0, nil)
	if err != nil {
		return err
	}
	return c.advance(answers[0], f)
}

// advance loads the partition's part of a response into f, and moves past it.
func (c *Cursor) advance(answer *kmsg.FetchResponseTopicPartition, f *Fetch) error {
	f.end = c.end // a throttled answer has none, and f may hold an older one
	if err := f.load(answer, c.topic.Name, c.place, c.badChecksums+1 >= checksumTries); err != nil {
		if errors.Is(err, errChecksum) {
			c.badChecksums++
		}
		return err
	}
	if f.next != c.place {
		c.badChecksums = 0
	}
	c.place, c.end = f.next, f.end
	c.steer(answer)
	return nil
}

// explain forgets the leader, and says what a failed fetch means.
func (c *Cursor) explain(ctx context.Context, err error) error {
	switch {
	case c.leader != nil && c.atFollower(): // a fetch has failed there, and only the leader knows what the log holds
		err = fmt.Errorf("from the follower %d: %w", c.detour.follower, err)
		c.startDetour(noFollower)
	case errors.Is(err, kafka.OffsetOutOfRange):
		if err = c.Verify(ctx); err == nil {
			err = ErrMoved
		}
	}
	c.leader = nil
	if errors.Is(err, ErrMoved) || errors.As(err, new(Truncation)) {
		return err
	}
	return c.client.conn.Explain(fmt.Errorf("fetch %v: %w", c.at(), err))
}

// Verify finds the partition's leader, and checks that its log still leads up to the cursor's place.
func (c *Cursor) Verify(ctx context.Context) error {
	meta, err := c.client.conn.Describe(ctx, c.topic.Name)
	if err != nil {
		return err
	}
	if err := c.locate(meta); err != nil {
		return err
	}
	return c.checkLog(ctx)
}

func (c *Cursor) locate(meta kmsg.MetadataResponseTopic) error {
	if topicID(meta.TopicID) != c.topic.ID {
		return ErrMoved
	}
	for i := range meta.Partitions {
		if p := &meta.Partitions[i]; p.Partition == c.partition && p.Leader >= 0 {
			c.id, c.leader = meta.TopicID, new(*p)
			return nil
		}
	}
	return kafka.LeaderNotAvailable
}

// checkLog asks a leader that was just located whether its log leads up to the cursor's place. If it fails, the leader is forgotten.
func (c *Cursor) checkLog(ctx context.Context) error {
	leader := c.leader
	c.leader = nil
	c.ahead = slices.DeleteFunc(c.ahead, func(p Place) bool { return p.Offset < c.place.Offset || p == c.place })
	for _, place := range append([]Place{c.place}, c.ahead...) {
		end, err := c.endOfEpoch(ctx, leader, place)
		if errors.Is(err, kafkaconn.ErrLacking) {
			end, err = c.endOfLog(ctx, leader)
		}
		if err != nil {
			return err
		}
		if end < place.Offset {
			return Truncation{At: end}
		}
	}
	c.leader = leader
	return nil
}

// endOfEpoch asks where the epoch last read ends in the leader's log. For an epoch that the leader
// cannot place, the end of its own epoch, which is the end of the log, is the only bound there is.
func (c *Cursor) endOfEpoch(ctx context.Context, leader *kmsg.MetadataResponseTopicPartition, place Place) (int64, error) {
	if place.Offset == 0 {
		return 0, nil
	}
	if leader.LeaderEpoch < 0 { // its metadata is too old to have one
		return 0, kafkaconn.ErrLacking
	}
	for _, epoch := range []int32{place.Epoch, leader.LeaderEpoch} {
		if epoch < 0 {
			continue
		}
		req := kmsg.NewPtrOffsetForLeaderEpochRequest()
		req.ReplicaID = -1
		asked := kmsg.OffsetForLeaderEpochRequestTopicPartition{
			Partition: c.partition, CurrentLeaderEpoch: leader.LeaderEpoch, LeaderEpoch: epoch}
		req.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: c.topic.Name}}
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, asked)
		res, err := c.client.conn.Ask(ctx, leader.Leader, req)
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

// endOfLog stands in for endOfEpoch at a broker that knows no epochs. It misses a cut that the log has grown past again.
func (c *Cursor) endOfLog(ctx context.Context, leader *kmsg.MetadataResponseTopicPartition) (int64, error) {
	ends, err := c.client.conn.OffsetsAtLeader(ctx, leader.Leader, c.topic.Name, []int32{c.partition}, kafkaconn.End)
	return ends[c.partition], err
}
