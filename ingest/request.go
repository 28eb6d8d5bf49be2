package ingest

import (
	"context"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

const (
	readCommitted = 1
	fetchWaitMS   = 500
)

// fetch asks one server for about so many bytes from the cursors, which are of different partitions. The first are served first.
// It returns each one's part of the response, which may be nil.
func (c *Client) fetch(ctx context.Context, cursors []*Cursor, bytes int,
	room kafkaconn.Room) ([]*kmsg.FetchResponseTopicPartition, error) {
	res, err := c.conn.AskInto(ctx, cursors[0].server().broker, fetchRequest(cursors, bytes), room)
	if err != nil {
		return nil, err
	}
	response := res.(*kmsg.FetchResponse)
	if err := kafkaconn.Code(response.ErrorCode); err != nil {
		return nil, err
	}
	return sortAnswers(cursors, response), nil
}

func fetchRequest(cursors []*Cursor, bytes int) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.Rack = cursors[0].server().rack
	req.ReplicaID, req.SessionEpoch, req.IsolationLevel = -1, -1, readCommitted
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = fetchWaitMS, 1, int32(bytes)
	if len(cursors) == 1 {
		req.MaxBytes = math.MaxInt32 // the partition's own limit is enough; see lacksAborts
	}
	if cursors[0].alone {
		req.MaxWaitMillis = 0 // the feed's other cursors are waiting
	}
	for _, c := range cursors {
		if len(req.Topics) == 0 || req.Topics[len(req.Topics)-1].Topic != c.topic.Name {
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: c.topic.Name, TopicID: c.id})
		}
		// With the topic's id and the leader's epoch, the broker itself refuses a log that has changed.
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch = c.partition, c.leader.LeaderEpoch
		p.FetchOffset, p.PartitionMaxBytes = c.place.Offset, c.maxBytes
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, p)
	}
	return req
}

func sortAnswers(cursors []*Cursor, response *kmsg.FetchResponse) []*kmsg.FetchResponseTopicPartition {
	// From version 13 a response has a topic's id instead of its name.
	names, indexes := map[[16]byte]string{}, make(map[Partition]int, len(cursors))
	for i, c := range cursors {
		names[c.id], indexes[c.at()] = c.topic.Name, i
	}
	answers := make([]*kmsg.FetchResponseTopicPartition, len(cursors))
	for _, t := range response.Topics {
		if response.Version >= 13 {
			t.Topic = names[t.TopicID]
		}
		for i := range t.Partitions {
			if index, asked := indexes[Partition{t.Topic, t.Partitions[i].Partition}]; asked {
				answers[index] = &t.Partitions[i]
			}
		}
	}
	return answers
}

// lacksAborts reports whether an answer has transactions, but no list of the aborted ones, not even an empty one.
// kfake leaves the list out of the partition in which it reaches the request's limit, and aborted records would be counted.
func lacksAborts(answer *kmsg.FetchResponseTopicPartition) bool {
	if answer.AbortedTransactions != nil {
		return false
	}
	for rest := answer.RecordBatches; len(rest) >= atRecords; {
		if be.Uint16(rest[atFlags:])&inTxnBit != 0 {
			return true
		}
		rest = rest[min(len(rest), atEpoch+int(be.Uint32(rest[atLength:]))):]
	}
	return false
}
