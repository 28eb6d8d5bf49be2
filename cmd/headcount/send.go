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

	"github.com/headcount/headcount/internal/cli/letterfile"
	"github.com/headcount/headcount/internal/cli/producer"
	"github.com/headcount/headcount/internal/cli/records"
	"github.com/headcount/headcount/internal/warn"
)

func sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send FILE...",
		Short: "Publish files of events to Kafka",
		Long: "Publish JSON Lines, CSV or Parquet, plain or gzip, keyed by user, and wait until Kafka has acknowledged every event.\n" +
			"Each is written in the topic's format, and keeps its own time however old. It also takes Avro files,\n" +
			"and what `dead-letters export` prints. " +
			"A file that is sent twice is counted twice, unless dedupe is set or it holds dead letters.",
		Example: "  headcount send events.jsonl.gz history/*.parquet\n  headcount send export.csv --date_order dmy\n" +
			"  echo '{\"type\":\"like\",\"item\":\"a\"}' | headcount send -",
		Args: cobra.MinimumNArgs(1),
	}
	topic := cmd.Flags().String("topic", "", "topic to publish to, when kafka.topics has several")
	subject := addSubject(cmd)
	skip := cmd.Flags().Uint("skip", 0, "leave out so many of the first events, which an interrupted command has sent")
	cmd.RunE = action(func(ctx context.Context, e *env) error {
		lines, err := newLineReader(e, *topic, *subject)
		if err != nil {
			return err
		}
		return send(ctx, e, lines, int64(*skip))
	})
	return cmd
}

// lineReader makes records of the lines of files.
type lineReader struct {
	*records.Maker
	chosen string // by --topic
	topics []string
	log    *warn.Log
}

func addSubject(cmd *cobra.Command) *string {
	return cmd.Flags().String("subject", "", "subject in the Schema Registry whose latest schema the events have (default: TOPIC-value)")
}

func newLineReader(e *env, topic, subject string) (lineReader, error) {
	maker, err := records.New(e.cfg, e.log)
	if err != nil {
		return lineReader{}, err
	}
	maker.Subject = subject
	return lineReader{maker, topic, e.cfg.Kafka.Topics, warn.New(e.log)}, nil
}

// record sends a dead letter back to its own topic, unless another was chosen.
func (r lineReader) record(ctx context.Context, value []byte) (records.Made, error) {
	line, err := letterfile.Parse(value)
	switch {
	case err != nil:
		return records.Made{}, err
	case r.chosen == "" && slices.Contains(r.topics, line.Topic):
	case r.chosen == "" && len(r.topics) > 1 && !r.Offline:
		return records.Made{}, errors.New("kafka.topics has several topics; choose one with --topic")
	default:
		line.Topic = cmp.Or(r.chosen, r.topics[0])
	}
	made, err := r.Make(ctx, line)
	if err == nil && line.Original != nil && !letterfile.Carry(&made.Record, line.Original) {
		r.log.Once("original", "a corrected dead letter is too large to carry its original, or was exported by an earlier release; "+
			"if an update makes a metric read that original, it counts both")
	}
	return made, err
}

func send(ctx context.Context, e *env, lines lineReader, skip int64) error {
	files, err := openFiles(ctx, e)
	if err != nil {
		return nothingSent(err)
	}
	defer files.close()
	if err := proof(ctx, files, lines); err != nil {
		return nothingSent(err)
	}
	topic := cmp.Or(lines.chosen, e.cfg.Kafka.Topics[0])
	p, err := producer.New(ctx, e.cfg, topic)
	if err != nil {
		return nothingSent(err)
	}
	if p.MadeTopic {
		e.log.Warn("made the topic in the Kafka of `headcount dev`, whose worker reads it once it is in kafka.topics", "topic", topic)
	}
	used := map[string]bool{}
	var done, tooLarge int64
	readErr := files.read(ctx, "sending", func(file string, line int, value []byte) error {
		if done < skip {
			done++
			return nil
		}
		r, err := lines.record(ctx, value)
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		used[r.Topic] = true
		done++
		err = p.SendRecord(r.Record)
		if errors.Is(err, producer.ErrTooLarge) {
			e.log.Error("not sent", "file", file, "line", line, "error", err)
			tooLarge, err = tooLarge+1, nil
		}
		return err
	})
	acked, err := p.Close()
	e.printf("Sent %d events to %s.\n", acked, cmp.Or(strings.Join(slices.Sorted(maps.Keys(used)), " and "), topic))
	switch {
	case err != nil:
		return fmt.Errorf("%w; those acknowledged need not be the first ones, and others may have arrived too", err)
	case readErr != nil && done > 0:
		return fmt.Errorf("%w; to go on from there, send the same events with --skip %d", readErr, max(done, skip))
	case readErr == nil && tooLarge > 0:
		return fmt.Errorf("%d events were too large to send", tooLarge)
	}
	return readErr
}

// proof reads the files that can be read twice, so that a fault in one stops the command before it sends anything.
func proof(ctx context.Context, files *files, lines lineReader) error {
	lines.Unkeyed = true
	defer func() { lines.Unkeyed = false }()
	return files.repeatable().read(ctx, "reading", func(_ string, line int, value []byte) error {
		if _, err := lines.record(ctx, value); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		return nil
	})
}

func nothingSent(err error) error { return fmt.Errorf("%w; nothing was sent", err) }
