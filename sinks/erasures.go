package sinks

import (
	"context"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/base/erasure"
)

// RecordErasure makes workers leave an erasure's ids out from their next flush on. Sweep deletes what is stored.
func (s *Store) RecordErasure(ctx context.Context, e *erasure.Erasure) error {
	if err := insert(ctx, s, "erasures", erasureColumns, []*erasure.Erasure{e}, erasureValues); err != nil {
		return err
	}
	return s.announceErasure(ctx, e)
}

const erasureColumns = "id, hashes, lengths, source_ids, ends, spared_paths"

func erasureValues(e *erasure.Erasure) []any {
	sources := slices.Sorted(maps.Keys(e.Ends))
	var ends [][]int64
	for _, source := range sources {
		ends = append(ends, e.Ends[source])
	}
	return []any{e.ID, e.Hashes, e.Lengths, sources, ends, e.Spared}
}

// copyErasures stores those of another database, with their times.
func (s *Store) copyErasures(ctx context.Context, erasures []*erasure.Erasure) error {
	values := func(e *erasure.Erasure) []any { return append(erasureValues(e), e.At) }
	return insert(ctx, s, "erasures", erasureColumns+", erased_at", erasures, values)
}

// announceErasure changes the registry, once the erasure's row is stored.
func (s *Store) announceErasure(ctx context.Context, e *erasure.Erasure) error {
	// Read after that insert. So if a rival's entry takes the place of this one, it too is seen only when the row is there.
	registry, err := s.Registry(ctx)
	if err != nil {
		return err
	}
	return s.register(ctx, registry, "erasures", "", asJSON(e.ID))
}

// Erasures returns those that are wanted, oldest first. That is asked before their hashes are read.
func (s *Store) Erasures(ctx context.Context, wanted func(*erasure.Erasure) bool) (all []*erasure.Erasure, _ error) {
	byID := map[uint64]*erasure.Erasure{}
	err := s.query(ctx, "list erasures", nil, func(rows driver.Rows) error {
		e := &erasure.Erasure{Ends: map[uint64][]int64{}}
		var sources []uint64
		var ends [][]int64
		if err := rows.Scan(&e.ID, &sources, &ends, &e.Spared, &e.At); err != nil {
			return err
		}
		for i, source := range sources {
			e.Ends[source] = ends[i]
		}
		if wanted(e) {
			all, byID[e.ID] = append(all, e), e
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(slices.Collect(maps.Keys(byID)), 5000) { // keeps the text under max_query_size
		err := s.query(ctx, "read erased hashes", some, func(rows driver.Rows) error {
			var read erasure.Erasure
			if err := rows.Scan(&read.ID, &read.Hashes, &read.Lengths); err != nil {
				return err
			}
			byID[read.ID].Hashes, byID[read.ID].Lengths = read.Hashes, read.Lengths
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}
