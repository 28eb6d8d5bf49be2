package rollup

import (
	"cmp"
	"context"
	"math/big"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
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

var markColumns = sinks.Columns{
	"metric_id UInt64", "day Date", "mass UInt128", "parts UInt64", "member_parts UInt64", "top UInt32", "ended Bool",
	"rolled_at DateTime64(3, 'UTC')",
}

// mark is a row of the table rolled.
type mark struct {
	metricDay
	fingerprint
	weight   big.Int
	top      uint32
	ended    bool
	rolledAt time.Time

	// These are of the rows that it speaks for: whether they are there, and their generation, which is later if a job was cut short.
	backed            bool
	figuresGeneration uint64
}

func (m *mark) values() []any {
	return []any{m.metric, sinks.Date(m.day), &m.weight, m.parts, m.memberParts, m.top, m.ended, m.rolledAt}
}

// isKept reports whether a day is its revision's, and is not sealed.
func isKept(seen *registry.Registry, at metricDay) bool {
	claim := seen.Claims[at.metric]
	return claim.Has(at.day) && at.day >= uint16(claim.Of.Sealed)
}

// Scope is some days to roll up. A final rollup trusts no earlier one, as the state is about to be deleted.
type Scope struct {
	From, To uint16
	Has      func(registry.Claim, uint16) bool // says which of those, for each revision
	Final    bool
}

func (j *Job) covers(days Scope, at metricDay) bool {
	claim := j.Registry.Claims[at.metric]
	return days.From <= at.day && at.day <= days.To && claim.Has(at.day) && days.Has(claim, at.day)
}

func readMarks(ctx context.Context, db *sinks.DB) (map[metricDay]*mark, error) {
	last := map[metricDay]*mark{}
	return last, db.Query(ctx, sql.Of("list marks", nil), func(rows driver.Rows) error {
		m := new(mark)
		err := rows.Scan(&m.metric, &m.day, &m.weight, &m.parts, &m.top, &m.ended, &m.rolledAt)
		last[m.metricDay] = m
		return err
	})
}

// lastMarks also looks for the rows that they speak for.
func (j *Job) lastMarks(ctx context.Context) (map[metricDay]*mark, error) {
	last, err := readMarks(ctx, j.DB)
	if err != nil {
		return nil, err
	}
	return last, j.DB.Query(ctx, sql.Of("list rollups", j.Registry.Sealed[registry.All]), func(rows driver.Rows) error {
		var at metricDay
		var generation uint64
		var ranked bool
		err := rows.Scan(&at.metric, &at.day, &generation, &ranked)
		if m := last[at]; m != nil {
			m.backed, m.figuresGeneration = ranked || m.top == 0, generation
		}
		return err
	})
}

// newMark has no fingerprint or weight yet.
func (j *Job) newMark(at metricDay) *mark {
	m := &mark{metricDay: at, ended: at.day < j.Today}
	if j.Registry.Claims[at.metric].Kind.Ranked {
		m.top = j.Top
	}
	return m
}

// isOutdated reports whether an erasure has come since a mark.
func (j *Job) isOutdated(old *mark) bool { return old.generation() < j.generationAfter(old) }

// holds reports whether a mark would do for a day whose state is as it was.
func (j *Job) holds(old *mark) bool {
	wanted := j.newMark(old.metricDay)
	return !j.isOutdated(old) && (old.backed && old.top == wanted.top && old.ended == wanted.ended || old.empty())
}

// findChanged returns a new mark, without its weight, for each day that may have changed.
func (j *Job) findChanged(ctx context.Context, days Scope, last map[metricDay]*mark) (changed []*mark, _ error) {
	var trusted map[metricDay]uint64
	if !days.Final {
		trusted = j.trust(last, func(old *mark) bool { return !j.covers(days, old.metricDay) || j.holds(old) })
	}
	listed, err := listParts(ctx, j.DB, days.From, days.To, trusted)
	if err != nil {
		return nil, err
	}
	for at, old := range last {
		switch _, hasState := listed[at]; {
		case hasState || !j.covers(days, at):
		case j.isOutdated(old): // an erasure may have emptied it
			changed = append(changed, j.newMark(at))
		case !old.empty():
			j.lighter = append(j.lighter, at)
		}
	}
	for at, now := range listed {
		if !j.covers(days, at) { // as the rows of a revision that has no claim, and waits to be purged
			continue
		}
		if old := last[at]; days.Final || old == nil || !j.holds(old) || old.parts != now.parts {
			m := j.newMark(at)
			m.fingerprint = now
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
