package query

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/health"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/table"
	"github.com/headcount/headcount/sinks"
)

// Tallies has a row for each stored metric, which starts with its name, and ends with whether it is to be counted.
func (db *DB) Tallies(ctx context.Context) (table.Table, error) {
	return db.Select(ctx, `
		SELECT metric, counted, ignored, rejected, repeats, nullIf(checkpointed_at, toDateTime(0, 'UTC')) AS checkpointed_at,
			toBool(NOT has((SELECT groupArray(metric) FROM retired_index), metric)) AS enabled
		FROM (SELECT metric FROM metrics) AS stored LEFT JOIN progress USING metric ORDER BY metric`)
}

// kafkaTimeout is short, as the page is to say at once that Kafka is down.
const kafkaTimeout = 5 * time.Second

// survey gathers the facts of health. It needs only a read-only user, and no metric's settings.
type survey struct {
	db      *DB
	facts   health.Facts
	sources map[uint64]surveyedSource // by id
	ids     map[string]uint64         // of the sources, by name
}

type surveyedSource struct {
	stored registry.Source
	index  int // in the facts
}

func (s surveyedSource) offset(partition int32, position int64) int64 {
	offset, _ := s.stored.Resume(sinks.Checkpoint{Stream: sinks.Stream{Partition: partition}, Position: position})
	return offset
}

func (s surveyedSource) offsets(ends []int64) map[int32]int64 {
	offsets := map[int32]int64{}
	for partition, end := range ends {
		if end != health.UnknownEnd {
			offsets[int32(partition)] = s.offset(int32(partition), end)
		}
	}
	return offsets
}

// judgeCounting reads where the logs are before the checkpoints, or what is read meanwhile would seem unread, or lost.
// It reads the gaps last, as a flush writes them before its checkpoints.
func (w *Watch) judgeCounting(ctx context.Context) (health.Report, error) {
	s := survey{db: w.db, sources: map[uint64]surveyedSource{}, ids: map[string]uint64{}}
	if err := w.promptly(ctx, s.readRegistry); err != nil {
		return health.Report{}, err
	}
	if w.Kafka != nil {
		s.askKafka(ctx, w.Kafka, w.SourceName)
	}
	for _, read := range []func(context.Context) error{s.readHeartbeats, s.readStreams, s.readGaps} {
		if err := w.promptly(ctx, read); err != nil {
			return health.Report{}, err
		}
	}
	return health.Judge(s.facts), nil
}

var errHanging = fmt.Errorf("ClickHouse has not answered within %v", health.Hanging)

// promptly is for a query that reads next to nothing.
func (w *Watch) promptly(ctx context.Context, read func(context.Context) error) error {
	if w.Patient {
		return read(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, health.Hanging, errHanging)
	defer cancel()
	err := read(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errHanging) {
		return errHanging
	}
	return err
}

func (s *survey) readRegistry(ctx context.Context) error {
	var rows []struct {
		Metrics []string  `ch:"metrics"`
		Names   []string  `ch:"source_names"`
		Bodies  []string  `ch:"source_bodies"`
		Now     time.Time `ch:"now"`
		Days    uint64    `ch:"days"`
	}
	if err := s.db.scan(ctx, &rows, "SELECT * FROM registry_index", nil); err != nil {
		return err
	}
	row := rows[0]
	s.facts.Now, s.facts.Days, s.facts.Metrics = row.Now, int(row.Days), row.Metrics
	for i, name := range row.Names {
		var stored registry.Source
		if err := json.Unmarshal([]byte(row.Bodies[i]), &stored); err != nil {
			return fmt.Errorf("the registry's entry for topic %q cannot be read: %w", name, err)
		}
		s.ids[name] = stored.ID
		if _, renamed := s.sources[stored.ID]; !renamed {
			s.sources[stored.ID] = surveyedSource{stored, len(s.facts.Sources)}
			s.facts.Sources = append(s.facts.Sources,
				health.Source{Topic: path.Base(name), FirstPartitions: stored.Partitions, Streams: map[string]map[int32]health.Stream{}})
		}
	}
	return nil
}

func (s *survey) askKafka(ctx context.Context, kafka *ingest.Client, sourceName func(topic string) string) {
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	bounds, err := kafka.Bounds(ctx)
	if err != nil {
		s.facts.KafkaError = err
		return
	}
	for at, b := range bounds {
		known, isKnown := s.sources[s.ids[sourceName(at.Topic)]]
		if !isKnown {
			continue
		}
		source := &s.facts.Sources[known.index]
		if source.Logs == nil {
			source.Topic, source.Logs = at.Topic, map[int32]health.Log{}
		}
		source.Logs[at.Index] = health.Log{Start: b.Start, End: b.Stable}
	}
}

func (s *survey) readHeartbeats(ctx context.Context) error {
	var rows []struct {
		Source    uint64    `ch:"source_id"`
		BeatAt    time.Time `ch:"last_at"`
		CountedAt time.Time `ch:"counted_at"`
		Metrics   []string  `ch:"last_metrics"`
		Held      []string  `ch:"last_held"`
		Trouble   string    `ch:"last_trouble"`
		Stopped   bool      `ch:"last_stopped"`
		Patience  uint32    `ch:"last_patience_seconds"`
		Ends      []int64   `ch:"last_ends"`
		OldEnds   []int64   `ch:"old_ends"`
	}
	err := s.db.scan(ctx, &rows, "SELECT * FROM heartbeat_index", nil)
	for _, row := range rows {
		known, isKnown := s.sources[row.Source]
		if !isKnown {
			continue
		}
		w := health.Worker{Metrics: row.Metrics, Held: row.Held, BeatAt: row.BeatAt, Trouble: row.Trouble, Stopped: row.Stopped,
			Patience: time.Duration(row.Patience) * time.Second, Ends: known.offsets(row.Ends), OldEnds: known.offsets(row.OldEnds)}
		if row.CountedAt.Unix() > 0 {
			w.CountedAt = row.CountedAt
		}
		source := &s.facts.Sources[known.index]
		source.Workers = append(source.Workers, w)
	}
	return err
}

func (s *survey) readStreams(ctx context.Context) error {
	var rows []struct {
		Metric    string    `ch:"metric"`
		Source    uint64    `ch:"source_id"`
		Partition int32     `ch:"partition"`
		Position  int64     `ch:"position"`
		Events    uint64    `ch:"events"`
		StoredAt  time.Time `ch:"checkpointed_at"`
	}
	err := s.db.scan(ctx, &rows, `
		SELECT metric, source_id, partition, position, counted + ignored + rejected AS events, checkpointed_at FROM checkpoint_index`, nil)
	for _, row := range rows {
		known, isKnown := s.sources[row.Source]
		if !isKnown {
			continue
		}
		streams := s.facts.Sources[known.index].Streams
		if streams[row.Metric] == nil {
			streams[row.Metric] = map[int32]health.Stream{}
		}
		offset := known.offset(row.Partition, row.Position)
		streams[row.Metric][row.Partition] = health.Stream{Offset: offset, Events: row.Events, StoredAt: row.StoredAt}
	}
	return err
}

// readGaps lists only the latest, as compaction can leave very many.
func (s *survey) readGaps(ctx context.Context) error {
	if empty, err := s.db.isEmpty(ctx, "expirations"); empty || err != nil {
		return err
	}
	var sums []struct {
		Metric    string
		Records   int64
		NoticedAt time.Time
	}
	err := s.db.scan(ctx, &sums, `
		SELECT arrayJoin(metrics) AS Metric, sum(records) AS Records, max(noticed_at) AS NoticedAt FROM gaps GROUP BY Metric`, nil)
	if err != nil || len(sums) == 0 {
		return err
	}
	s.facts.Missed = map[string]health.Missed{}
	for _, sum := range sums {
		s.facts.Missed[sum.Metric] = health.Missed{Records: sum.Records, NoticedAt: sum.NoticedAt}
	}
	return s.db.scan(ctx, &s.facts.Gaps, `
		SELECT topic AS Topic, partition AS Partition, first_offset AS FirstOffset, records AS Records, metrics AS Metrics,
			noticed_at AS NoticedAt`+fromLatestGaps+" LIMIT 50", nil)
}
