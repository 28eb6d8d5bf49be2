package ingest_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
)

// A decoder shows what each metric makes of a record, with no server. Here the producer has its own name for the user.
func ExampleDecoder() {
	cfg, err := config.Load("", map[string]any{"fields.user": "context.userId"})
	if err != nil {
		log.Fatal(err)
	}
	decoder, err := ingest.NewDecoder(cfg.Metrics)
	if err != nil {
		log.Fatal(err)
	}
	for _, value := range []string{
		`{"type":"page_view","ts":"2024-03-07T10:00:00Z","page":"/a","context":{"userId":7}}`,
		`{"type":"check_in","ts":"2024-03-07T10:00:00Z"}`,
	} {
		record := &ingest.Record{Value: []byte(value), Time: time.Now().UnixMilli()}
		for _, reading := range decoder.Decode(record) {
			metric, event := cfg.Metrics[reading.Metric].Name, reading.Event
			if reading.Err != nil {
				fmt.Printf("%s rejects it: %v\n", metric, reading.Err)
				continue
			}
			fmt.Printf("%s counts day %d, key %q, member %q\n", metric, event.Day, event.Key, event.Member)
		}
	}
	// Output:
	// views counts day 19789, key "/a", member ""
	// visitors counts day 19789, key "/a", member "7"
	// attendance rejects it: user (context.userId) is missing or empty
}

// A cursor reads one partition's committed records, and joins no group.
// The broker is that of `headcount dev`, unless HEADCOUNT_KAFKA_BROKERS names another.
func ExampleCursor() {
	ctx := context.Background()
	cfg, err := config.Load("", nil)
	if err != nil {
		log.Fatal(err)
	}
	client, err := ingest.NewClient(cfg.Kafka)
	if err != nil {
		log.Fatal(err)
	}
	topics, err := client.Topics(ctx)
	if err != nil {
		log.Fatal(err)
	}
	all, err := client.Bounds(ctx)
	if err != nil {
		log.Fatal(err)
	}
	bounds := all[ingest.Partition{Topic: topics[0].Name, Index: 0}]

	place := ingest.Place{Offset: bounds.Start, Epoch: -1}
	cursor := client.Cursor(topics[0], 0, place, 1<<20)
	var fetched ingest.Fetch
	for place.Offset < bounds.Stable {
		if err := cursor.Fetch(ctx, &fetched); err != nil {
			log.Fatal(err)
		}
		fetched.Each(place.Offset, func(record *ingest.Record) bool {
			fmt.Printf("%d: %s\n", record.Offset, record.Value)
			return true
		})
		place = fetched.Next()
	}
	client.Close()
}
