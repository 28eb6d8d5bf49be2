package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/tools/producer"
)

func sendCommand() *cobra.Command {
	var topic string
	cmd := &cobra.Command{
		Use:   "send FILE...",
		Short: "Publish files of events to Kafka",
		Long: "Publish JSON Lines or CSV, plain or gzip, keyed by user, and wait until Kafka has acknowledged every event.\n" +
			"A file that is sent twice is counted twice.",
		Example: "  headcount send events.jsonl.gz\n  headcount send export.csv --date_order dmy\n" +
			"  echo '{\"type\":\"like\",\"item\":\"a\"}' | headcount send -",
		Args: cobra.MinimumNArgs(1),
		RunE: action(func(ctx context.Context, e *env) error {
			return send(ctx, e, cmp.Or(topic, e.cfg.Kafka.Topics[0]), topic == "" && len(e.cfg.Kafka.Topics) > 1)
		}),
	}
	cmd.Flags().StringVar(&topic, "topic", "", "topic to publish to, when kafka.topics has several")
	return cmd
}

func send(ctx context.Context, e *env, topic string, ambiguous bool) error {
	if ambiguous {
		return errors.New("kafka.topics has several topics; choose one with --topic")
	}
	files, err := findFiles(e)
	if err != nil {
		return err
	}
	if err := files.proof(ctx); err != nil {
		return fmt.Errorf("%w; nothing was sent", err)
	}
	p, err := producer.New(ctx, e.cfg, topic)
	if err != nil {
		return err
	}
	skipped := 0
	readErr := files.read(ctx, "sending", func(file string, line int, value []byte) error {
		err := p.Send(value)
		if errors.Is(err, producer.ErrTooLarge) {
			e.log.Error("not sent", "file", file, "line", line, "error", err)
			skipped, err = skipped+1, nil
		}
		return err
	})
	acked, err := p.Close()
	e.printf("Sent %d events to %s.\n", acked, topic)
	if err != nil {
		return fmt.Errorf("%w; those acknowledged need not be the first ones, and others may have arrived too", err)
	}
	if readErr == nil && skipped > 0 {
		return fmt.Errorf("%d events were too large to send", skipped)
	}
	return readErr
}
