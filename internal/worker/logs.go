package worker

import (
	"context"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

// lookPause keeps many scrapers from making as many requests.
const lookPause = 2 * time.Second

// watchLogs looks at the logs after each scrape. Fetches tell their ends too, but stop when the lag matters most: while ClickHouse is down.
func (s *session) watchLogs(ctx context.Context, partitions []ingest.Partition) {
	s.worker.Monitor.lags.scraped.serve(ctx, func(ctx context.Context) {
		s.worker.lookAtLogs(ctx, partitions)
		retry.Sleep(ctx, lookPause)
	})
}

func (w *Worker) lookAtLogs(ctx context.Context, partitions []ingest.Partition) {
	// The fetches report a partition that does not answer.
	bounds, _ := w.servers.Kafka.Bounds(ctx)
	topics := map[string]expiry{}
	for _, at := range partitions {
		b, answered := bounds[at]
		if !answered {
			continue
		}
		w.Monitor.lags.sawEnd(at, b.Stable)
		if _, read := topics[at.Topic]; !read {
			topics[at.Topic] = w.readExpiry(ctx, at.Topic)
		}
		w.Monitor.lags.sawHalfway(at, topics[at.Topic].halfway(at.Index, b))
	}
}

// expiry says which of a topic's records Kafka will delete next.
type expiry struct {
	firstYoung map[int32]int64 // the offset of each partition's first record that is under half of retention.ms old
	byLength   bool            // the limit is one of size, or is not known
}

func (w *Worker) readExpiry(ctx context.Context, topic string) expiry {
	limits, err := w.servers.Admin.Retention(ctx, topic)
	e := expiry{byLength: limits.Bytes >= 0}
	halfAgo := time.Now().UnixMilli() - limits.Millis/2
	if err == nil && limits.Millis >= 0 && halfAgo > 0 {
		var found map[kafkaconn.Mark]map[int32]int64
		found, err = w.servers.Admin.Offsets(ctx, topic, kafkaconn.At(halfAgo))
		e.firstYoung = found[kafkaconn.At(halfAgo)]
	}
	if err == nil || ctx.Err() != nil {
		return e
	}
	w.log.Once("expiry "+topic, "cannot tell when a topic's records expire, so while that lasts headcount_expiring_records "+
		"is 0 until Kafka has deleted some; grant DescribeConfigs on the topic, if the broker has it", "topic", topic, "error", err)
	e.byLength = true
	return e
}

// halfway returns the offset before which a partition's records have used up half of their retention.
func (e expiry) halfway(partition int32, b ingest.Bounds) int64 {
	offset := e.firstYoung[partition]
	if offset == kafkaconn.NoRecord {
		return b.End
	}
	// A log that has lost its first records is about as long as it will get. One that has not may be young.
	if e.byLength && b.Start > 0 {
		return max(offset, b.Start+(b.End-b.Start)/2)
	}
	return offset
}
