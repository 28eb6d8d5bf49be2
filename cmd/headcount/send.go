package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/tools/letters"
	"github.com/headcount/headcount/internal/tools/producer"
)

func sendCommand() *cobra.Command {
	var topic string
	cmd := &cobra.Command{
		Use:   "send FILE...",
		Short: "Publish files of events to Kafka",
		Long: "Publish JSON Lines or CSV, plain or gzip, keyed by user, and wait until Kafka has acknowledged every event.\n" +
			"It also takes what `dead-letters export` prints. A file that is sent twice is counted twice.",
		Example: "  headcount send events.jsonl.gz\n  headcount send export.csv --date_order dmy\n" +
			"  echo '{\"type\":\"like\",\"item\":\"a\"}' | headcount send -",
		Args: cobra.MinimumNArgs(1),
		RunE: action(func(ctx context.Context, e *env) error {
			return send(ctx, e, topic)
		}),
	}
	cmd.Flags().StringVar(&topic, "topic", "", "topic to publish to, when kafka.topics has several")
	return cmd
}

// recordOf returns what to publish for a line. A dead letter goes back to its own topic, unless another was chosen.
func recordOf(value []byte, chosen string, topics []string) (producer.Record, error) {
	r, err := letters.Record(value)
	switch {
	case err != nil || chosen == "" && slices.Contains(topics, r.Topic):
	case chosen == "" && len(topics) > 1:
		err = errors.New("kafka.topics has several topics; choose one with --topic")
	default:
		r.Topic = cmp.Or(chosen, topics[0])
	}
	return r, err
}

func send(ctx context.Context, e *env, chosen string) error {
	files, err := findFiles(e)
	if err != nil {
		return err
	}
	err = files.proof(ctx, func(value []byte) error {
		_, err := recordOf(value, chosen, e.cfg.Kafka.Topics)
		return err
	})
	if err != nil {
		return fmt.Errorf("%w; nothing was sent", err)
	}
	topic := cmp.Or(chosen, e.cfg.Kafka.Topics[0])
	p, err := producer.New(ctx, e.cfg, topic)
	if err != nil {
		return err
	}
	used := map[string]bool{}
	skipped := 0
	readErr := files.read(ctx, "sending", func(file string, line int, value []byte) error {
		r, err := recordOf(value, chosen, e.cfg.Kafka.Topics)
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		used[r.Topic] = true
		err = p.SendRecord(r)
		if errors.Is(err, producer.ErrTooLarge) {
			e.log.Error("not sent", "file", file, "line", line, "error", err)
			skipped, err = skipped+1, nil
		}
		return err
	})
	acked, err := p.Close()
	e.printf("Sent %d events to %s.\n", acked, cmp.Or(strings.Join(slices.Sorted(maps.Keys(used)), " and "), topic))
	if err != nil {
		return fmt.Errorf("%w; those acknowledged need not be the first ones, and others may have arrived too", err)
	}
	if readErr == nil && skipped > 0 {
		return fmt.Errorf("%d events were too large to send", skipped)
	}
	return readErr
}
