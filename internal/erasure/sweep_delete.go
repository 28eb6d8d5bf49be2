package erasure

import (
	"context"
	"crypto/rand"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"strconv"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/sinks"
)

// deletion is the dot of a table's IDs.Erase.
type deletion struct {
	Bounds
	Table    *kind.Table
	Sites    []string // nil is all
	Returned []Return
	// Days are those on which the ids were found. It takes nothing from others, whose rollups are not outdated.
	Days []uint16

	// These are hashes under the sweep's key: of the ids, and of the numbers of their words, buckets and combinations.
	KeyID                             uint64
	IDs, Words, Buckets, Combinations []uint64

	// These are the revisions from which the ids are taken, by role. Dimensions count from 1.
	Keys, Members, Items, Authors []uint64
	Dimensions                    map[int][]uint64
}

// idsPerDeletion bounds a statement's text. Replicated tables pass it through Keeper, which takes 1 MiB.
func (w *sweep) idsPerDeletion() int {
	if w.db.Replicated() {
		return 4000
	}
	return 50_000
}

func (w *sweep) delete(ctx context.Context, f *finding) error {
	if err := w.storeKey(ctx); err != nil {
		return err
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(f.ids)), w.idsPerDeletion()) {
		d := w.deletionOf(f, ids)
		if err := w.beforeErasing(ctx, d, ids); err != nil {
			return err
		}
		if err := w.db.ExecEverywhere(ctx, sql.Of("erase", d)); err != nil {
			return err
		}
	}
	return nil
}

func (w *sweep) deletionOf(f *finding, ids []string) deletion {
	as := func(role metric.Role) []uint64 { return slices.Collect(maps.Keys(f.revisions[role])) }
	d := deletion{Bounds: w.bounds[f.erasure], Table: f.table, Sites: f.sites, Returned: f.returned, Days: f.allDays(), KeyID: w.key.id,
		Keys: as(metric.AsKey), Members: as(metric.AsMember), Items: as(metric.AsItem), Authors: as(metric.AsAuthor),
		Dimensions: map[int][]uint64{}}
	for role := range f.revisions {
		if role >= metric.AsDimension {
			d.Dimensions[int(role-metric.AsDimension)+1] = as(role)
		}
	}
	for _, id := range ids {
		d.IDs = append(d.IDs, w.key.Hash([]byte(id)))
	}
	d.Words = hashNumbers(w.key.Key, wordsOf(ids))
	d.Buckets = hashNumbers(w.key.Key, bucketsOf(ids))
	d.Combinations = hashNumbers(w.key.Key, f.combinations)
	return d
}

func hashNumbers[T uint16 | uint64](key Key, numbers []T) (hashes []uint64) {
	for _, n := range numbers {
		hashes = append(hashes, key.Hash(strconv.AppendUint(nil, uint64(n), 10)))
	}
	return hashes
}

// beforeErasing lets each kind note which members are about to go from a table.
func (w *sweep) beforeErasing(ctx context.Context, d deletion, ids []string) error {
	if !d.Table.WholeDays() {
		return nil
	}
	byKind := map[*kind.Kind][]uint64{}
	for _, revision := range d.Members {
		if k := w.seen.Claims[revision].Kind; k != nil && k.BeforeErasing != "" {
			byKind[k] = append(byKind[k], revision)
		}
	}
	for k, revisions := range byKind {
		d.Members = revisions
		sent := append(hints(ids), sentKey(w.keys.Token), sinks.SentList("sent_ids", "String", ids))
		data := map[string]any{"SQL": k.BeforeErasing, "Deletion": d, "Search": search{Table: d.Table, Days: d.Days, Hint: true}}
		if err := w.db.ExecEverywhere(ctx, sql.Of("note what is erased", data).With(sent...)); err != nil {
			return err
		}
	}
	return nil
}

// sweepKey hashes the ids in one sweep's deletions, whose text ClickHouse keeps. Once the key is deleted, those hashes tell nothing.
// A sweep that fails leaves it, as the server may still be deleting. It then expires after two days.
type sweepKey struct {
	Key
	id uint64
}

func (w *sweep) storeKey(ctx context.Context) error {
	if w.key != nil {
		return nil
	}
	w.key = &sweepKey{NewKeys(rand.Text()).Erased, mathrand.Uint64()}
	return w.db.ExecEverywhere(ctx, sql.Of("store the sweep's key", w.key.id).With(sentKey(w.key.Key)))
}

func (w *sweep) deleteKey(ctx context.Context) error {
	if w.key == nil {
		return nil
	}
	return w.db.ExecEverywhere(ctx, sql.Of("delete the sweep's key", w.key.id))
}
