package sinks

import (
	"context"
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/chconn"
)

// A step of a rollup is whole days, up to these sizes. It bounds the server's memory, and what a kill wastes.
const (
	rowsPerStep = 1_000_000
	daysPerStep = 2000
)

// RollupOptions say what to roll up. Days count from 1970.
type RollupOptions struct {
	From, To uint16
	Today    uint16
	Top      uint32 // length of a ranking
	// KeepFrom, unless 0, is the first day whose state is kept. Earlier days get a final rollup, whatever From says.
	KeepFrom uint16
}

type metricDay struct {
	metric uint64
	day    uint16
}

// mark is a row of the table rolled.
type mark struct {
	metricDay
	mass     big.Int
	parts    uint64
	top      uint32
	ended    bool
	rolledAt time.Time
}

// Rollup rewrites the days whose state changed since their last rollup, and returns them.
// Like every write it may be repeated, interrupted, or run by many at once.
func (s *Store) Rollup(ctx context.Context, o RollupOptions) (days []uint16, err error) {
	registry, err := s.Registry(ctx)
	if err != nil {
		return nil, err
	}
	// A worker reads the registry between its rows and its checkpoint. So all that will ever be
	// checkpointed as counted on a closed day is stored before the rollup below reads it.
	// The day is the entry's epoch, so that it never moves back.
	closed := max(registry.Closed, o.KeepFrom)
	if closed > registry.Closed {
		if err := s.registerAt(ctx, uint64(closed), "retention", "closed", ""); err != nil {
			return nil, err
		}
		if registry, err = s.Registry(ctx); err != nil { // a metric added meanwhile needs its final rollup too
			return nil, err
		}
	}
	if closed > registry.sealed {
		final := o
		final.From, final.To = registry.sealed, closed-1
		if days, err = s.rollUp(ctx, registry, final); err != nil {
			return days, err
		}
		if err := s.registerAt(ctx, uint64(closed), "retention", "sealed", ""); err != nil {
			return days, err
		}
	}
	o.From = max(o.From, closed)
	more, err := s.rollUp(ctx, registry, o)
	if days = append(days, more...); err != nil || closed == 0 {
		return days, err
	}
	return days, s.expire(ctx, closed)
}

func (s *Store) rollUp(ctx context.Context, registry *Registry, o RollupOptions) (days []uint16, err error) {
	ranked := map[uint64]bool{} // of each current metric
	for _, m := range registry.Metrics {
		var definition struct{ Kind string }
		if json.Unmarshal([]byte(m.Definition), &definition) == nil {
			ranked[m.ID] = definition.Kind == "zset"
		}
	}
	last := map[metricDay]*mark{}
	err = s.query(ctx, "list rollups", nil, func(rows driver.Rows) error {
		m := new(mark)
		err := rows.Scan(&m.metric, &m.day, &m.mass, &m.parts, &m.top, &m.ended, &m.rolledAt)
		last[m.metricDay] = m
		return err
	})
	if err != nil {
		return nil, err
	}
	var steps [][]*mark
	var size, count, day uint64
	err = s.query(ctx, "list parts", o, func(rows driver.Rows) error {
		m, n := &mark{top: o.Top}, uint64(0)
		err := rows.Scan(&m.metric, &m.day, &m.parts, &n)
		m.ended = m.day < o.Today
		isRanked, current := ranked[m.metric]
		if !isRanked {
			m.top = 0
		}
		if old := last[m.metricDay]; !current || old != nil && old.parts == m.parts && old.top == m.top && old.ended == m.ended {
			return err
		}
		if steps == nil || day != uint64(m.day) {
			if count, day = count+1, uint64(m.day); steps == nil || size >= rowsPerStep || count >= daysPerStep {
				steps, size, count = append(steps, nil), 0, 0
			}
		}
		steps[len(steps)-1], size = append(steps[len(steps)-1], m), size+n
		return err
	})
	for i := 0; i < len(steps) && err == nil; i++ {
		var done []uint16
		done, err = s.rollStep(ctx, steps[i], last)
		days = append(days, done...)
	}
	return days, err
}

// rollStep weighs the days before it reads their figures, so a row that lands in between makes them stale again.
func (s *Store) rollStep(ctx context.Context, marks []*mark, last map[metricDay]*mark) ([]uint16, error) {
	byMetric, rewritten := map[uint64]map[uint16]*mark{}, map[uint16]bool{}
	for _, m := range marks {
		if byMetric[m.metric] == nil {
			byMetric[m.metric] = map[uint16]*mark{}
		}
		byMetric[m.metric][m.day] = m
	}
	for metric, days := range byMetric {
		job := struct {
			Metric uint64
			Days   []uint16
			Top    uint32
		}{Metric: metric, Days: slices.Collect(maps.Keys(days))}
		var stale []uint16
		err := s.query(ctx, "weigh days", job, func(rows driver.Rows) error {
			var day uint16
			var mass big.Int
			if err := rows.Scan(&day, &mass); err != nil {
				return err
			}
			m := days[day]
			m.mass, m.rolledAt, job.Top = mass, time.Now(), m.top
			if old := last[m.metricDay]; old != nil && old.mass.Cmp(&mass) >= 0 && old.top == m.top {
				m.rolledAt = old.rolledAt
			} else {
				stale, rewritten[day] = append(stale, day), true
			}
			return nil
		})
		if job.Days = stale; err == nil && len(stale) > 0 {
			if err = s.exec(ctx, "roll up figures", job); err == nil && job.Top > 0 {
				err = s.exec(ctx, "roll up rankings", job)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	marks = slices.DeleteFunc(marks, func(m *mark) bool { return m.rolledAt.IsZero() }) // a rival sealed the day
	err := insert(ctx, s, "rolled", "metric_id, day, mass, parts, top, ended, rolled_at", marks, func(m *mark) []any {
		return []any{m.metric, date(m.day), &m.mass, m.parts, m.top, m.ended, m.rolledAt}
	})
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(rewritten)), nil
}

// expire deletes the state of sealed days, with any rows that a late writer has added to them.
func (s *Store) expire(ctx context.Context, before uint16) error {
	var some bool
	err := s.query(ctx, "count expired rows", before, func(rows driver.Rows) error { return rows.Scan(&some) })
	if err != nil || !some {
		return err
	}
	return s.eachNode("delete expired rows", func(node *chconn.Conn) error {
		return execAll(ctx, node, render(s.sql, "delete expired rows", before))
	})
}
