package sinks

import (
	"cmp"
	"context"
	"maps"
	"math/big"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/retention"
)

// A step of a rollup is whole days, up to these sizes. It bounds the server's memory, and what a kill wastes.
const (
	rowsPerStep = 1_000_000
	daysPerStep = 2000
)

type metricDay struct {
	metric uint64
	day    uint16
}

var markColumns = columnList{
	"metric_id UInt64", "day Date", "mass UInt128", "parts UInt64", "top UInt32", "ended Bool", "rolled_at DateTime64(3, 'UTC')",
}

// mark is a row of the table rolled.
type mark struct {
	metricDay
	weight   big.Int
	parts    uint64
	top      uint32
	ended    bool
	rolledAt time.Time
	backed   bool   // the rows that it speaks for are there
	rows     uint64 // of state, if it was just listed
}

// scope is some days to roll up. A final rollup trusts no earlier one, as the state is about to be deleted.
type scope struct {
	from, to uint16
	has      func(outline, uint16) bool // says which of those, for each revision
	final    bool
}

func (r *rollup) covers(days scope, at metricDay) bool {
	o := r.registry.outlines[at.metric]
	return days.from <= at.day && at.day <= days.to && o.has(at.day) && days.has(o, at.day)
}

func (r *rollup) lastMarks(ctx context.Context) (map[metricDay]*mark, error) {
	last := map[metricDay]*mark{}
	return last, r.store.query(ctx, "list rollups", r.registry.retention.Sealed[retention.All], func(rows driver.Rows) error {
		m := new(mark)
		err := rows.Scan(&m.metric, &m.day, &m.weight, &m.parts, &m.top, &m.ended, &m.rolledAt, &m.backed)
		last[m.metricDay] = m
		return err
	})
}

// listParts returns a mark, with only its parts and rows, for each day that has state.
func (s *Store) listParts(ctx context.Context, from, to uint16) (map[metricDay]*mark, error) {
	listed := map[metricDay]*mark{}
	return listed, s.query(ctx, "list parts", RollupOptions{From: from, To: to}, func(rows driver.Rows) error {
		m := new(mark)
		err := rows.Scan(&m.metric, &m.day, &m.parts, &m.rows)
		listed[m.metricDay] = m
		return err
	})
}

// findChanged returns a new mark, without its weight, for each day that may have changed.
func (r *rollup) findChanged(ctx context.Context, days scope, last map[metricDay]*mark) (changed []*mark, _ error) {
	listed, err := r.store.listParts(ctx, days.from, days.to)
	if err != nil {
		return nil, err
	}
	for at, old := range last {
		switch {
		case listed[at] != nil || old.empty() || !r.covers(days, at):
		case old.generation() < r.registry.generation(): // an erasure may have emptied it
			listed[at] = &mark{metricDay: at}
		default:
			r.lighter = append(r.lighter, at)
		}
	}
	for m := range maps.Values(listed) {
		m.ended = m.day < r.Today
		if r.registry.outlines[m.metric].kind.Ranked {
			m.top = r.Top
		}
		old := last[m.metricDay]
		unchanged := old != nil && old.backed && old.generation() >= r.registry.generation() &&
			old.parts == m.parts && old.top == m.top && old.ended == m.ended
		if r.covers(days, m.metricDay) && (days.final || !unchanged) {
			changed = append(changed, m)
		}
	}
	return changed, nil
}

// inSteps puts marks in order of day, and keeps those of one day together.
func inSteps(marks []*mark) (steps [][]*mark) {
	slices.SortFunc(marks, func(a, b *mark) int { return cmp.Compare(a.day, b.day) })
	var rows, days uint64 // of the last step
	for i, m := range marks {
		if i == 0 || m.day != marks[i-1].day {
			days++
			if i == 0 || rows >= rowsPerStep || days >= daysPerStep {
				steps = append(steps, nil)
				rows, days = 0, 0
			}
		}
		steps[len(steps)-1] = append(steps[len(steps)-1], m)
		rows += m.rows
	}
	return steps
}
