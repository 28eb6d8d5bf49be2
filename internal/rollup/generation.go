package rollup

import (
	"context"
	"math/big"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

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
