package sinks_test

import (
	"context"
	"fmt"
	"log"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/sinks"
)

// Rows can be written again, as after a timeout, and no figure changes. This prints a score of 3.
// It makes a database of its own, on the server of `headcount dev` unless HEADCOUNT_CLICKHOUSE_DSN names another.
func ExampleStore() {
	ctx := context.Background()
	cfg, err := config.Load("", nil)
	if err != nil {
		log.Fatal(err)
	}
	if !cfg.Given("clickhouse.dsn") {
		cfg.ClickHouse.DSN = "clickhouse://127.0.0.1:9000/example"
	}
	store, err := sinks.Open(cfg.ClickHouse)
	if err != nil {
		log.Fatal(err)
	}
	if err := store.Migrate(ctx); err != nil {
		log.Fatal(err)
	}

	const day = 19789 // 2024-03-07
	likes := aggregators.NewWindows(&config.Metric{Kind: "zset"}, 1000, nil)
	if err := likes.Add(&aggregators.Event{Day: day, Key: []byte("article:1"), Amount: 3}); err != nil {
		log.Fatal(err)
	}
	// A worker takes these ids from store.Registry. The views show only the metrics that are registered there.
	stream := sinks.Stream{Metric: 1, Source: 1, Partition: 0}
	changes := []sinks.Change{{Stream: stream, Rows: likes.Snapshot()}}
	for range 2 {
		if err := store.WriteRows(ctx, changes); err != nil {
			log.Fatal(err)
		}
	}
	likes.Ack()

	err = store.ReadMerged(ctx, stream.Metric, aggregators.Scores, day, day, func(row *aggregators.Row) error {
		if row.Key != "" { // which is the total
			fmt.Println(row.Key, row.Score)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	store.Close()
}
