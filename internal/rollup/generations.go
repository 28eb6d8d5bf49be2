package rollup

import (
	"context"
	"math/big"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// The heaviest rollup wins, but an erasure makes figures lighter. So the top of a weight is a generation. The registry has
// the latest, which is odd while a deletion is under way, or was cut short. A rollup reads it before the state.
//
// Each day stays in its own generation, so a deletion concerns only its days. It gives those a mark of its odd generation,
// which outweighs their last. A day whose mark is odd, or that has none, is rolled up in the latest.
const weightBits = 96

const latestEntry = "latest generation"

// firstGeneration is the one before which no day's rollup holds. Up to schema version 9, a deletion raised it for all days.
func firstGeneration(seen *registry.Registry) uint64 {
	return seen.Entry(registry.Bookkeeping, "generation").Version
}

func latestGeneration(seen *registry.Registry) uint64 {
	return max(firstGeneration(seen), seen.Entry(registry.Bookkeeping, latestEntry).Version)
}

// IsDeleting reports whether a deletion of state is under way, or was cut short.
func IsDeleting(seen *registry.Registry) bool { return latestGeneration(seen)%2 == 1 }

// generationAfter is that of a day's next rollup. Its last mark may be nil.
func (j *Job) generationAfter(last *mark) uint64 {
	if last == nil {
		return latestGeneration(j.Registry)
	}
	own := max(last.generation(), last.figuresGeneration)
	if own%2 == 1 || own < firstGeneration(j.Registry) {
		return max(own, latestGeneration(j.Registry))
	}
	return own
}

// nextGeneration moves on to one that says whether a deletion is under way.
func nextGeneration(ctx context.Context, db *sinks.DB, deleting bool) (seen *registry.Registry, next uint64, err error) {
	if seen, err = registry.Read(ctx, db); err != nil {
		return nil, 0, err
	}
	next = latestGeneration(seen) + 1
	if IsDeleting(seen) == deleting {
		next++
	}
	return seen, next, registry.Write(ctx, db, registry.NewEntry(registry.Bookkeeping, latestEntry, next, ""))
}

// outdate gives some days a mark that speaks for no state. It keeps what the views tell of their last rollups.
func outdate(ctx context.Context, db *sinks.DB, days map[metricDay]bool) error {
	if len(days) == 0 {
		return nil
	}
	seen, generation, err := nextGeneration(ctx, db, true)
	if err != nil {
		return err
	}
	last, err := readMarks(ctx, db)
	if err != nil {
		return err
	}
	var marks []*mark
	for at := range days {
		m := &mark{metricDay: at, weight: inGeneration(generation, new(big.Int)), rolledAt: neverRolled}
		if old := last[at]; old != nil {
			m.top, m.ended, m.rolledAt = old.top, old.ended, old.rolledAt
		}
		marks = append(marks, m)
	}
	marks = slices.DeleteFunc(marks, func(m *mark) bool { return !isKept(seen, m.metricDay) })
	return sinks.Insert(ctx, db, "rolled", markColumns.Names(), marks, (*mark).values)
}

var neverRolled = time.Unix(0, 0)

func inGeneration(generation uint64, weight *big.Int) big.Int {
	var sum big.Int
	sum.Lsh(sum.SetUint64(generation), weightBits)
	return *sum.Add(&sum, weight)
}

func (m *mark) generation() uint64 { return new(big.Int).Rsh(&m.weight, weightBits).Uint64() }

// empty reports whether the day had no state left.
func (m *mark) empty() bool {
	return m.weight.BitLen() == 0 || m.weight.TrailingZeroBits() >= weightBits
}
