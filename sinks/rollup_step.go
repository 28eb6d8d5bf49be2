package sinks

import (
	"cmp"
	"context"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// job is some days of one revision, as the SQL takes them.
type job struct {
	Metric     uint64
	Tables     []string // that have its figures
	Days       []uint16
	Top        uint32
	Generation uint64
}

// weigh fills in the marks of one revision's days, and returns the job of those that must be written again.
func (r *rollup) weigh(ctx context.Context, metric uint64, marks map[uint16]*mark, last map[metricDay]*mark, final bool) (job, error) {
	tables := figureTables(r.registry.outlines[metric].kind)
	stale, weights := job{Metric: metric, Tables: tables, Generation: r.registry.generation()}, map[uint16]*big.Int{}
	all := job{Metric: metric, Tables: tables, Days: slices.Collect(maps.Keys(marks))}
	err := r.store.query(ctx, "weigh days", all, func(rows driver.Rows) error {
		var day uint16
		var weight big.Int
		err := rows.Scan(&day, &weight)
		weights[day] = &weight
		return err
	})
	for day, m := range marks {
		if weights[day] == nil && m.rows > 0 { // a rival has sealed the day
			continue
		}
		m.weight, m.rolledAt = inGeneration(stale.Generation, cmp.Or(weights[day], new(big.Int))), time.Now()
		old := last[m.metricDay]
		if old != nil && old.weight.Cmp(&m.weight) > 0 {
			r.lighter = append(r.lighter, m.metricDay)
		}
		if !final && old != nil && old.backed && old.weight.Cmp(&m.weight) >= 0 && old.top == m.top {
			m.rolledAt = old.rolledAt
		} else {
			stale.Days = append(stale.Days, day)
			stale.Top = m.top
		}
	}
	return stale, err
}

func (r *rollup) write(ctx context.Context, stale job, final bool) error {
	if len(stale.Days) == 0 {
		return nil
	}
	if err := r.store.exec(ctx, "roll up figures", stale); err != nil {
		return err
	}
	if stale.Top > 0 {
		if err := r.store.exec(ctx, "roll up rankings", stale); err != nil {
			return err
		}
	}
	if final {
		return r.prepareSeal(ctx, stale)
	}
	return nil
}

// prepareSeal stores what a kind must keep of days whose state is about to go.
func (r *rollup) prepareSeal(ctx context.Context, days job) error {
	for _, step := range []string{"before sealing", "roll up cells of"} {
		name := own(step, r.registry.outlines[days.Metric].kind.Name)
		if !r.store.defines(name) {
			continue
		}
		if err := r.store.exec(ctx, name, days); err != nil {
			return err
		}
	}
	return nil
}

// rollStep weighs the days before it reads their figures, so a row that lands in between makes them stale again.
func (r *rollup) rollStep(ctx context.Context, marks []*mark, last map[metricDay]*mark, final bool) error {
	byMetric := map[uint64]map[uint16]*mark{}
	for _, m := range marks {
		if byMetric[m.metric] == nil {
			byMetric[m.metric] = map[uint16]*mark{}
		}
		byMetric[m.metric][m.day] = m
	}
	var rewritten []uint16
	for metric, days := range byMetric {
		stale, err := r.weigh(ctx, metric, days, last, final)
		if err != nil {
			return err
		}
		if err := r.write(ctx, stale, final); err != nil {
			return err
		}
		rewritten = append(rewritten, stale.Days...)
	}
	var rows [][]any
	for _, m := range marks {
		if !m.rolledAt.IsZero() { // else it was not weighed
			rows = append(rows, []any{m.metric, date(m.day), &m.weight, m.parts, m.top, m.ended, m.rolledAt})
		}
	}
	if err := r.store.insertUnder(ctx, r.ticket, "rolled", markColumns, rows); err != nil {
		return err
	}
	r.rewritten = append(r.rewritten, slices.Compact(slices.Sorted(slices.Values(rewritten)))...)
	return nil
}
