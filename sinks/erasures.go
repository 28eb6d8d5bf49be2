package sinks

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/erasure"
)

// RecordErasures makes workers leave some erasures' ids out from their next flush on. Erase deletes what is stored.
func (s *Store) RecordErasures(ctx context.Context, erasures []*erasure.Erasure) error {
	if err := insert(ctx, s, "erasures", erasureColumns, erasures, erasureValues); err != nil {
		return err
	}
	return s.announceErasures(ctx)
}

const erasureColumns = "id, hashes, lengths, source_ids, ends, spared_paths, scope"

func erasureValues(e *erasure.Erasure) []any {
	sources := slices.Sorted(maps.Keys(e.Ends))
	var ends [][]int64
	for _, source := range sources {
		ends = append(ends, e.Ends[source])
	}
	scope := ""
	if e.Scope != nil {
		scope = asJSON(e.Scope)
	}
	return []any{e.ID, e.Hashes, e.Lengths, sources, ends, e.Spared, scope}
}

// copyErasures stores those of another database, with their times.
func (s *Store) copyErasures(ctx context.Context, erasures []*erasure.Erasure) error {
	values := func(e *erasure.Erasure) []any { return append(erasureValues(e), e.At) }
	return insert(ctx, s, "erasures", erasureColumns+", erased_at", erasures, values)
}

// announceErasures changes the registry, so that every worker starts a new session. Their rows must be stored first.
func (s *Store) announceErasures(ctx context.Context) error {
	// Read after that insert. So if a rival's entry takes the place of this one, it too is seen only when the rows are there.
	registry, err := s.Registry(ctx)
	if err != nil {
		return err
	}
	return s.register(ctx, registry, "erasures", "", rand.Text())
}

// WriteReturns must come before the rows that they speak for.
func (s *Store) WriteReturns(ctx context.Context, returns []erasure.Return) error {
	return insert(ctx, s, "returns", "erasure_id, hash, metric_id, day", returns,
		func(r erasure.Return) []any { return []any{r.Erasure, r.Hash, r.Metric, date(r.Day)} })
}

// DeleteOldReturns deletes those of the erasures that are swept no more.
func (s *Store) DeleteOldReturns(ctx context.Context) error {
	return s.deleteIfAny(ctx, "old returns", nil)
}

func (s *Store) readReturns(ctx context.Context) (map[erasure.Return]bool, error) {
	all := map[erasure.Return]bool{}
	return all, s.query(ctx, "read returns", nil, func(rows driver.Rows) error {
		var r erasure.Return
		err := rows.Scan(&r.Erasure, &r.Hash, &r.Metric, &r.Day)
		all[r] = true
		return err
	})
}

// Erasures returns those that are wanted, oldest first. That is asked before their hashes are read.
func (s *Store) Erasures(ctx context.Context, wanted func(*erasure.Erasure) bool) (all []*erasure.Erasure, _ error) {
	byID := map[uint64]*erasure.Erasure{}
	err := s.query(ctx, "list erasures", nil, func(rows driver.Rows) error {
		e := &erasure.Erasure{Ends: map[uint64][]int64{}}
		var sources []uint64
		var ends [][]int64
		var scope string
		if err := rows.Scan(&e.ID, &sources, &ends, &e.Spared, &scope, &e.At); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(cmp.Or(scope, "null")), &e.Scope); err != nil {
			return fmt.Errorf("the scope of erasure %d: %w", e.ID, err)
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
