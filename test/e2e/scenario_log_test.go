package e2e

import (
	"context"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"
)

// logged is all of a record that can decide its outcome. Its offset is its place among its partition's.
type logged struct {
	Partition int32
	Time      time.Time
	Key       []byte             `json:",omitempty"`
	Headers   []kgo.RecordHeader `json:",omitempty"`
	Text      string             `json:",omitempty"`
	Bytes     []byte             `json:",omitempty"` // a value that is no text
}

// endsOf returns each partition's next offset.
func endsOf(log []logged) map[int32]int64 {
	ends := map[int32]int64{}
	for _, record := range log {
		ends[record.Partition]++
	}
	return ends
}

// readOn adds to a log the records that the topic has got since.
func (s *site) readOn(log []logged) []logged {
	ends, err := s.admin().ListEndOffsets(s.t.Context(), "events")
	noError(s.t, err)
	read, from, total := endsOf(log), map[int32]kgo.Offset{}, 0
	for partition, end := range ends["events"] {
		from[partition] = kgo.NewOffset().At(read[partition])
		total += int(end.Offset)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Brokers...),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{"events": from}))
	noError(s.t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	for len(log) < total {
		fetched := client.PollFetches(ctx)
		noError(s.t, fetched.Err())
		for _, r := range fetched.Records() {
			record := logged{Partition: r.Partition, Time: r.Timestamp.UTC(), Key: r.Key, Headers: r.Headers}
			if utf8.Valid(r.Value) {
				record.Text = string(r.Value)
			} else {
				record.Bytes = r.Value
			}
			log = append(log, record)
		}
	}
	return log
}

// sendAsLogged gives each record its partition, time, key and headers again.
func (s *site) sendAsLogged(log []logged) {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.kafka.Brokers...), kgo.DefaultProduceTopic("events"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))
	noError(s.t, err)
	defer client.Close()
	var records []*kgo.Record
	for _, r := range log {
		records = append(records, &kgo.Record{Partition: r.Partition, Timestamp: r.Time, Key: r.Key, Headers: r.Headers,
			Value: append([]byte(r.Text), r.Bytes...)})
	}
	noError(s.t, client.ProduceSync(s.t.Context(), records...).FirstErr())
}
