package rollup

import (
	"cmp"
	"context"
	"maps"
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

func (j *Job) lastMarks(ctx context.Context) (map[metricDay]*mark, error) {
	last := map[metricDay]*mark{}
	return last, j.DB.Query(ctx, sql.Of("list rollups", j.Registry.Sealed[registry.All]), func(rows driver.Rows) error {
		m := new(mark)
		err := rows.Scan(&m.metric, &m.day, &m.weight, &m.parts, &m.top, &m.ended, &m.rolledAt, &m.backed)
		last[m.metricDay] = m
		return err
	})
}

// listParts returns a mark, with only its parts and rows, for each day that has state.
func listParts(ctx context.Context, db *sinks.DB, from, to uint16) (map[metricDay]*mark, error) {
	listed := map[metricDay]*mark{}
	return listed, db.Query(ctx, sql.Of("list parts", Scope{From: from, To: to}), func(rows driver.Rows) error {
		m := new(mark)
		err := rows.Scan(&m.metric, &m.day, &m.parts, &m.rows)
		listed[m.metricDay] = m
		return err
	})
}

// findChanged returns a new mark, without its weight, for each day that may have changed.
func (j *Job) findChanged(ctx context.Context, days Scope, last map[metricDay]*mark) (changed []*mark, _ error) {
	listed, err := listParts(ctx, j.DB, days.From, days.To)
	if err != nil {
		return nil, err
	}
	for at, old := range last {
		switch {
		case listed[at] != nil || old.empty() || !j.covers(days, at):
		case old.generation() < generationOf(j.Registry): // an erasure may have emptied it
			listed[at] = &mark{metricDay: at}
		default:
			j.lighter = append(j.lighter, at)
		}
	}
	for m := range maps.Values(listed) {
		if !j.covers(days, m.metricDay) { // as the rows of a revision that has no claim, and waits to be purged
			continue
		}
		m.ended = m.day < j.Today
		if j.Registry.Claims[m.metric].Kind.Ranked {
			m.top = j.Top
		}
		old := last[m.metricDay]
		unchanged := old != nil && old.backed && old.generation() >= generationOf(j.Registry) &&
			old.parts == m.parts && old.top == m.top && old.ended == m.ended
		if days.Final || !unchanged {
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

// The heaviest rollup wins, but an erasure makes figures lighter. So the top of a weight is a generation, which a rollup
// reads before the state and a sweep raises after it has deleted. It is odd while a deletion is under way, or was cut short.
const weightBits = 96

func generationOf(seen *registry.Registry) uint64 {
	return seen.Entry(registry.Bookkeeping, "generation").Version
}

// IsDeleting reports whether a deletion of state is under way, or was cut short.
func IsDeleting(seen *registry.Registry) bool { return generationOf(seen)%2 == 1 }

// SetDeleting moves on to the next generation that says so.
func SetDeleting(ctx context.Context, db *sinks.DB, deleting bool) error {
	seen, err := registry.Read(ctx, db)
	if err != nil {
		return err
	}
	next := generationOf(seen) + 1
	if IsDeleting(seen) == deleting {
		next++
	}
	return registry.Write(ctx, db, registry.NewEntry(registry.Bookkeeping, "generation", next, ""))
}

func inGeneration(generation uint64, weight *big.Int) big.Int {
	var sum big.Int
	sum.Lsh(sum.SetUint64(generation), weightBits)
	return *sum.Add(&sum, weight)
}

func (m *mark) generation() uint64 { return new(big.Int).Rsh(&m.weight, weightBits).Uint64() }

// empty reports whether the day had no state left.
func (m *mark) empty() bool { return m.weight.TrailingZeroBits() >= weightBits }
