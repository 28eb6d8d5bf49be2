package sinks

import (
	"context"
	"math/big"
)

// The heaviest rollup wins, but an erasure makes figures lighter. So the top of a weight is a generation, which a rollup
// reads before the state and a sweep raises after it has deleted. It is odd while a deletion is under way, or was cut short.

const weightBits = 96

func (r *Registry) generation() uint64 { return r.entry(bookkeeping, "generation").version }

func (r *Registry) deleting() bool { return r.generation()%2 == 1 }

// setDeleting moves on to the next generation that says so.
func (s *Store) setDeleting(ctx context.Context, deleting bool) error {
	registry, err := s.Registry(ctx)
	if err != nil {
		return err
	}
	next := registry.generation() + 1
	if registry.deleting() == deleting {
		next++
	}
	return s.writeEntries(ctx, newEntry(bookkeeping, "generation", next, ""))
}

func inGeneration(generation uint64, weight *big.Int) big.Int {
	var sum big.Int
	sum.Lsh(sum.SetUint64(generation), weightBits)
	return *sum.Add(&sum, weight)
}

func (m *mark) generation() uint64 { return new(big.Int).Rsh(&m.weight, weightBits).Uint64() }

// empty reports whether the day had no state left.
func (m *mark) empty() bool { return m.weight.TrailingZeroBits() >= weightBits }
