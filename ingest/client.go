// Package ingest fetches committed Kafka records, and decodes them into events. Only the names in its examples are promised to stay.
//
// It reads record batches itself, as kafka-go's readers deliver aborted records, skip the CRC and pass over expired offsets in silence.
// Here a record that cannot be read is still visited, and is rejected. A log that has moved or was cut is an error.
//
// Large buffers come out of a [Memory]. A batch of over 4 MiB is decompressed in pieces, and twice, as its records count only if all of
// it is sound. An outcome must not depend on the memory, so a buffer that cannot be had is an error, and never rejects a record.
//
// The consumer group, the decoding and the spellings of times each have a package under internal.
package ingest

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

// Client talks to one Kafka cluster.
type Client struct {
	cfg  config.Kafka
	conn *kafkaconn.Conn
}

// NewClient connects on first use.
func NewClient(cfg config.Kafka) (*Client, error) {
	conn, err := kafkaconn.New(cfg)
	if err != nil {
		return nil, err
	}
	return &Client{cfg: cfg, conn: conn}, nil
}

// Close drops the connections.
func (c *Client) Close() { c.conn.Close() }

// Topic is one log. ID is empty on brokers before Kafka 2.8.
type Topic struct {
	Name       string
	ID         string
	Partitions int
}

// Partition names one partition.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Index) }

// Topics describes the configured topics, and refuses a compacted one.
func (c *Client) Topics(ctx context.Context) ([]Topic, error) {
	var topics []Topic
	for _, name := range c.cfg.Topics {
		meta, err := c.conn.Describe(ctx, name)
		if err != nil {
			return nil, err
		}
		if err := c.refuseCompacted(ctx, name); err != nil {
			return nil, c.conn.Explain(err)
		}
		topics = append(topics, Topic{Name: name, ID: topicID(meta.TopicID), Partitions: len(meta.Partitions)})
	}
	return topics, nil
}

// topicID spells an id as Kafka's own tools do.
func topicID(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

func (c *Client) refuseCompacted(ctx context.Context, topic string) error {
	const key = "cleanup.policy"
	settings, err := c.conn.TopicSettings(ctx, topic, key)
	if errors.Is(err, kafkaconn.ErrLacking) {
		return nil // a worker warns of this as it starts
	}
	if strings.Contains(settings[key], "compact") {
		return retry.Refuse("kafka topic %[1]q is compacted, so records vanish before or between reads; run "+
			"`kafka-configs.sh --bootstrap-server %[2]s --alter --topic %[1]s --add-config cleanup.policy=delete`",
			topic, c.cfg.Brokers[0])
	}
	return err
}

// Bounds are a partition's first retained offset, the end of what is committed, and its end.
type Bounds struct{ Start, Stable, End int64 }

// Bounds returns those of every partition that answered, and an error if any did not.
func (c *Client) Bounds(ctx context.Context) (map[Partition]Bounds, error) {
	all := map[Partition]Bounds{}
	var errs []error
	for _, topic := range c.cfg.Topics {
		at, err := c.conn.Offsets(ctx, topic, kafkaconn.Start, kafkaconn.Stable, kafkaconn.End)
		errs = append(errs, err)
		for index, end := range at[kafkaconn.End] {
			all[Partition{topic, index}] = Bounds{at[kafkaconn.Start][index], at[kafkaconn.Stable][index], end}
		}
	}
	return all, errors.Join(errs...)
}
