package erasure

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

//go:embed *.sql
var files embed.FS

var sql = sinks.NewQueries(files)

// store makes workers leave some erasures' ids out from their next flush on. It deletes nothing.
func store(ctx context.Context, db *sinks.DB, erasures []*Erasure) error {
	if err := sinks.Insert(ctx, db, "erasures", erasureColumns, erasures, erasureValues); err != nil {
		return err
	}
	return announceErasures(ctx, db)
}

const erasureColumns = "id, hashes, lengths, source_ids, ends, spared_paths, scope"

func erasureValues(e *Erasure) []any {
	sources := slices.Sorted(maps.Keys(e.Ends))
	var ends [][]int64
	for _, source := range sources {
		ends = append(ends, e.Ends[source])
	}
	scope := ""
	if e.Scope != nil {
		scope = metric.JSON(e.Scope)
	}
	return []any{e.ID, e.Hashes, e.Lengths, sources, ends, e.Spared, scope}
}

// copyErasures stores those of another database, with their times.
func copyErasures(ctx context.Context, db *sinks.DB, erasures []*Erasure) error {
	values := func(e *Erasure) []any { return append(erasureValues(e), e.At) }
	return sinks.Insert(ctx, db, "erasures", erasureColumns+", erased_at", erasures, values)
}

// announceErasures changes the registry, so that every worker starts a new session. Their rows must be stored first.
func announceErasures(ctx context.Context, db *sinks.DB) error {
	// Read after that insert. So if a rival's entry takes the place of this one, it too is seen only when the rows are there.
	seen, err := registry.Read(ctx, db)
	if err != nil {
		return err
	}
	return seen.Put(ctx, db, "erasures", "", rand.Text())
}

// Exist reports whether anyone was ever erased.
func Exist(seen *registry.Registry) bool { return seen.Entry("erasures", "").ID != 0 }

// WriteReturns must come before the rows that they speak for.
func WriteReturns(ctx context.Context, db *sinks.DB, returns []Return) error {
	return sinks.Insert(ctx, db, "returns", "erasure_id, hash, metric_id, day", returns,
		func(r Return) []any { return []any{r.Erasure, r.Hash, r.Metric, sinks.Date(r.Day)} })
}

// DeleteOldReturns deletes those of the erasures that are swept no more.
func DeleteOldReturns(ctx context.Context, db *sinks.DB) error {
	if found, err := db.Finds(ctx, sql.Of("find old returns", nil)); err != nil || !found {
		return err
	}
	return db.ExecEverywhere(ctx, sql.Of("delete old returns", nil))
}

func readReturns(ctx context.Context, db *sinks.DB) (map[Return]bool, error) {
	all := map[Return]bool{}
	return all, db.Query(ctx, sql.Of("read returns", nil), func(rows driver.Rows) error {
		var r Return
		err := rows.Scan(&r.Erasure, &r.Hash, &r.Metric, &r.Day)
		all[r] = true
		return err
	})
}

// List returns the erasures that are wanted, oldest first. That is asked before their hashes are read.
func List(ctx context.Context, db *sinks.DB, wanted func(*Erasure) bool) (all []*Erasure, _ error) {
	byID := map[uint64]*Erasure{}
	err := db.Query(ctx, sql.Of("list erasures", nil), func(rows driver.Rows) error {
		e := &Erasure{Ends: map[uint64][]int64{}}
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
		err := db.Query(ctx, sql.Of("read erased hashes", some), func(rows driver.Rows) error {
			var read Erasure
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
