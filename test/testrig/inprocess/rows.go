package inprocess

import (
	"context"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retention"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/sinks"
)

// This file is for tests that write rows themselves, with no worker.

// Feb1 is 2024-02-01.
const Feb1 = 19754

// DefineDefaults registers the default metrics' names and kinds, and returns the site.
func (s *Site) DefineDefaults() *Site {
	s.T.Helper()
	var entries []registry.Entry
	for name, k := range map[string]string{"views": "zset", "likes": "zset", "visitors": "hll", "attendance": "bitmap",
		"followers": "set", "online": "set", "comments": "list"} {
		entries = append(entries, registry.NewEntry("metric", name, 1, `{"kind":"`+k+`"}`))
	}
	s.Must(registry.Write(s.T.Context(), s.DB, entries...))
	return s
}

// Define stores any text as a metric's definition. An empty one drops the metric.
func (s *Site) Define(name, text string) {
	s.T.Helper()
	s.Must(s.Registry().Put(s.T.Context(), s.DB, "metric", name, text))
}

// Stream is that of a metric's first revision, in a made-up source.
func (s *Site) Stream(name string) sinks.Stream {
	s.T.Helper()
	return sinks.Stream{Metric: s.Registry().Histories[name].ID(), Source: 1}
}

// Store writes a snapshot.
func (s *Site) Store(stream sinks.Stream, snapshot []kind.Rows) {
	s.T.Helper()
	s.Must(s.DB.WriteRows(s.T.Context(), &sinks.Pending{Changes: []sinks.Change{{Stream: stream, Rows: snapshot}}}))
}

// Write stores rows that are made by hand.
func (s *Site) Write(stream sinks.Stream, table *kind.Table, rows ...kind.Row) {
	s.T.Helper()
	var snapshot []kind.Rows
	for i, row := range rows {
		snapshot = append(snapshot, kind.Rows{Table: table, Day: row.About().Day, Each: slices.Values(rows[i : i+1])})
	}
	s.Store(stream, snapshot)
}

// Score writes a ranking's running total, as if each of its events had added 1.
func (s *Site) Score(name string, day uint16, key string, score int64) {
	s.T.Helper()
	s.Write(s.Stream(name), aggregators.Scores, &kind.Total{Subject: kind.Subject{Day: day, Key: key}, Score: score, Position: score})
}

// Count adds one event for each member, on the key "a" of a metric with some definition.
func (s *Site) Count(name string, def metric.Definition, day uint16, members ...string) {
	s.T.Helper()
	w := aggregators.NewWindows(&def, 0, nil)
	for _, member := range members {
		s.Must(w.Add(&metric.Event{Day: day, Key: []byte("a"), Member: []byte(member)}))
	}
	s.Store(s.Stream(name), w.Snapshot())
}

// FillDays gives likes, visitors and attendance the members 1 and ann on each of February's first days.
func (s *Site) FillDays(days uint16) {
	s.T.Helper()
	for day := range days {
		s.Count("visitors", metric.Definition{Kind: "hll", Precision: 14}, Feb1+day, "1", "ann")
		s.Count("attendance", metric.Definition{Kind: "bitmap"}, Feb1+day, "1", "ann")
		s.Score("likes", Feb1+day, "", 2)
		s.Score("likes", Feb1+day, "a", 2)
	}
}

// Begin starts a rollup job whose rankings have three keys.
func (s *Site) Begin(today uint16) *rollup.Job {
	s.T.Helper()
	job, err := rollup.Begin(s.T.Context(), s.DB, s.Log, today)
	s.Must(err)
	job.Top = 3
	return job
}

// RollUp rewrites the open days that have changed.
func (s *Site) RollUp(today uint16) {
	s.T.Helper()
	s.Must(s.Begin(today).RollUpOpen(s.T.Context(), calendar.Always))
}

// TrySeal closes the days before one, as a worker would. It then seals and deletes them, and rolls up the rest.
func (s *Site) TrySeal(ctx context.Context, before, today uint16) error {
	s.T.Helper()
	s.Must(registry.Write(s.T.Context(), s.DB, registry.NewEntry("retention", "closed", uint64(before), "")))
	job := s.Begin(today)
	if err := retention.Run(ctx, job, new(config.Config)); err != nil {
		return err
	}
	return job.RollUpOpen(ctx, calendar.Always)
}

// Seal is TrySeal that must succeed, on a day in March.
func (s *Site) Seal(before uint16) {
	s.T.Helper()
	s.Must(s.TrySeal(s.T.Context(), before, Feb1+40))
}

// During runs one step in place of each wait for clickhouse.delete_delay. It fails the test unless there are as many waits as steps.
func (s *Site) During(steps ...func()) {
	waits := 0
	s.DB.Delay = func(context.Context) {
		waits++
		if waits <= len(steps) {
			steps[waits-1]()
		}
	}
	s.T.Cleanup(func() {
		if waits != len(steps) {
			s.T.Errorf("%d delays, want %d", waits, len(steps))
		}
	})
}
