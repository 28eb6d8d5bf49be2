package sinks

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/retention"
)

// LogEnds reports the position at which each partition of a source ends, or 0 for one that holds no record.
type LogEnds struct {
	Metric, Source uint64
	Positions      []int64
}

// WriteLogEnds answers Registry.Closing. The ends must have been read from Kafka after that registry was.
func (s *Store) WriteLogEnds(ctx context.Context, closing uint64, ends []LogEnds) error {
	return insert(ctx, s, "log_ends", "request_id, metric_id, source_id, positions", ends,
		func(e LogEnds) []any { return []any{closing, e.Metric, e.Source, e.Positions} })
}

// heedClock moves the options back if the caller's clock is ahead of ClickHouse's, as a deletion cannot be undone.
func (r *rollup) heedClock(ctx context.Context) error {
	var now time.Time
	if err := r.store.query(ctx, "read the clock", nil, func(rows driver.Rows) error { return rows.Scan(&now) }); err != nil {
		return err
	}
	var days []calendar.Day
	for _, m := range r.registry.outlines {
		zone, err := time.LoadLocation(m.timezone)
		if err != nil {
			return err
		}
		days = append(days, calendar.Of(now.In(zone)))
	}
	if days == nil {
		days = append(days, calendar.Of(now.UTC()))
	} else if calendar.Day(r.Today) > slices.Max(days) {
		r.Log.Warn("this host's clock is ahead of ClickHouse's, so the rollup goes by ClickHouse's",
			"today_here", calendar.Day(r.Today).String(), "today_there", slices.Max(days).String())
	}
	today := slices.Min(days)
	ahead := max(0, int(r.Today)-int(today))
	r.Today = min(r.Today, uint16(today))
	r.KeepFrom = uint16(min(calendar.Day(r.KeepFrom).Plus(-ahead), today))
	return nil
}

// CloseIfRead grants Registry.Closing, if the checkpoints have passed the ends that WriteLogEnds reported.
func (s *Store) CloseIfRead(ctx context.Context) error {
	store := retentionStore{&rollup{store: s}}
	// The first look only saves a ticket, which must be older than the reads that it vouches for.
	waiting, reasons, err := retention.Unread(ctx, store)
	if err != nil || waiting == nil || len(reasons) > 0 {
		return err
	}
	if store.ticket, err = s.NewTicket(ctx); err != nil {
		return err
	}
	return retention.Grant(ctx, store)
}

func (r *rollup) applyRetention(ctx context.Context) error {
	store := retentionStore{r}
	overdue := r.registry.Closing != 0
	err := retention.Apply(ctx, store, r.KeepFrom)
	if err != nil || r.KeepFrom == 0 {
		return err
	}
	waiting, reasons, err := retention.Unread(ctx, store)
	if err != nil || waiting == nil {
		return err
	}
	const message = "retention waits until the workers have read what Kafka holds, and a later rollup will finish it"
	log := r.Log.With("keep_from", calendar.Day(waiting.Before).String())
	switch {
	case len(r.registry.Sources) == 0 && !r.ExpectWorkers: // so there is no Kafka to wait for
		if err := store.Close(ctx, waiting.Before); err != nil {
			return err
		}
		err = retention.Apply(ctx, store, 0)
	case !overdue:
		log.Info(message)
	default:
		log.Warn(message+"; what nobody counts any more needs `headcount metric retire` or `headcount source retire`",
			"because", cmp.Or(strings.Join(reasons, "; "), "no worker has looked yet"))
	}
	return err
}

// retentionStore is a rollup as retention.Store.
type retentionStore struct{ *rollup }

func (r retentionStore) State(ctx context.Context) (retention.State, error) {
	if err := r.readRegistry(ctx); err != nil {
		return retention.State{}, err
	}
	return retention.State{Request: r.registry.request, Closed: r.registry.Closed, Sealed: r.registry.sealed}, nil
}

func (r retentionStore) Request(ctx context.Context, before uint16) error {
	return r.store.register(ctx, r.registry, "retention", "request", fmt.Sprint(before, " ", rand.Text()))
}

func (r retentionStore) Progress(ctx context.Context, request retention.Request) (retention.Progress, error) {
	p := retention.Progress{
		Metrics: map[uint64]string{}, Sources: map[uint64]string{},
		Checkpoints: map[retention.Pair]map[int32]int64{}, Ends: map[retention.Pair]map[int32]int64{},
	}
	for id, m := range r.registry.outlines {
		if m.awaited() && !r.registry.Retired[id] {
			p.Metrics[id] = m.name
		}
	}
	sources := map[uint64]Source{}
	for _, name := range slices.Sorted(maps.Keys(r.registry.Sources)) {
		source := r.registry.Sources[name]
		sources[source.ID] = source
		if !r.registry.Retired[source.ID] {
			p.Sources[source.ID] = name
		}
	}
	// A cut takes back an end as it does a checkpoint.
	note := func(offsets map[retention.Pair]map[int32]int64, c Checkpoint) {
		pair, source := retention.Pair{Metric: c.Metric, Source: c.Source}, sources[c.Source]
		if offsets[pair] == nil {
			offsets[pair] = map[int32]int64{}
		}
		offsets[pair][c.Partition], _ = source.Resume(c)
	}
	err := r.store.query(ctx, "read the logs' ends", request.ID, func(rows driver.Rows) error {
		var ends LogEnds
		err := rows.Scan(&ends.Metric, &ends.Source, &ends.Positions)
		for partition, position := range ends.Positions {
			note(p.Ends, Checkpoint{Stream: Stream{ends.Metric, ends.Source, int32(partition)}, Position: position})
		}
		return err
	})
	if err != nil {
		return p, err
	}
	checkpoints, err := r.store.Checkpoints(ctx)
	for _, c := range checkpoints {
		note(p.Checkpoints, c)
	}
	return p, err
}

func (r retentionStore) Close(ctx context.Context, before uint16) error {
	return r.raise(ctx, "closed", before)
}

func (r retentionStore) Seal(ctx context.Context, before uint16) error {
	return r.raise(ctx, "sealed", before)
}

// raise stores the day as the entry's version, so that it never moves back.
func (r retentionStore) raise(ctx context.Context, name string, day uint16) error {
	e := newEntry("retention", name, uint64(day), "")
	return r.store.insertUnder(ctx, r.ticket, "registry", registryColumns, [][]any{e.values()})
}

func (r retentionStore) RollUp(ctx context.Context, from, to uint16) error {
	if err := r.readRegistry(ctx); err != nil { // a metric added meanwhile needs its final rollup too
		return err
	}
	return r.rollUp(ctx, dayRange{from: from, to: to, final: true})
}

// DeleteSealed also takes any rows that a late writer has added to sealed days.
func (r retentionStore) DeleteSealed(ctx context.Context) error {
	whole := map[uint32]bool{}
	err := r.store.query(ctx, "list months with sealed rows", nil, func(rows driver.Rows) error {
		var month uint32
		var sealed bool
		err := rows.Scan(&month, &sealed)
		whole[month] = sealed
		return err
	})
	if err != nil {
		return err
	}
	for _, month := range slices.Sorted(maps.Keys(whole)) {
		script := "delete the sealed days of a month"
		if whole[month] {
			script = "drop a sealed month"
		}
		if err := r.store.execEverywhere(ctx, script, month); err != nil {
			return err
		}
	}
	return nil
}
