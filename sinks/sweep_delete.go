package sinks

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/headcount/headcount/internal/erasure"
)

// deletion is what the templates "erase from TABLE" are given.
type deletion struct {
	erasure.Bounds
	Table    string
	Sites    []string // nil is all
	Returned []erasure.Return

	// These are hashes under the sweep's key: of the ids, and of the numbers of their words, buckets and combinations.
	KeyID                             uint64
	IDs, Words, Buckets, Combinations []uint64

	// These are the revisions from which the ids are taken, by role. Dimensions count from 1.
	Keys, Members, Items, Authors []uint64
	Dimensions                    map[int][]uint64
}

// idsPerDeletion bounds a statement's text. Replicated tables pass it through Keeper, which takes 1 MiB.
func (l layout) idsPerDeletion() int {
	if l.replicated {
		return 4000
	}
	return 50_000
}

func (w *sweep) delete(ctx context.Context, f *finding) error {
	if err := w.storeKey(ctx); err != nil {
		return err
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(f.ids)), w.store.layout.idsPerDeletion()) {
		d := w.deletionOf(f, ids)
		if err := w.beforeErasing(ctx, d, ids); err != nil {
			return err
		}
		if err := w.store.execEverywhere(ctx, "erase", d); err != nil {
			return err
		}
	}
	return nil
}

func (w *sweep) deletionOf(f *finding, ids []string) deletion {
	as := func(role erasure.Role) []uint64 { return slices.Collect(maps.Keys(f.revisions[role])) }
	d := deletion{Bounds: w.bounds[f.erasure], Table: f.table, Sites: f.erasure.Sites(), Returned: f.returned, KeyID: w.key.id,
		Keys: as(erasure.AsKey), Members: as(erasure.AsMember), Items: as(erasure.AsItem), Authors: as(erasure.AsAuthor),
		Dimensions: map[int][]uint64{}}
	for role := range f.revisions {
		if role >= erasure.AsDimension {
			d.Dimensions[int(role-erasure.AsDimension)+1] = as(role)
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

func hashNumbers[T uint16 | uint64](key erasure.Key, numbers []T) (hashes []uint64) {
	for _, n := range numbers {
		hashes = append(hashes, key.Hash(strconv.AppendUint(nil, uint64(n), 10)))
	}
	return hashes
}

// beforeErasing lets each kind note which members are about to go from a table.
func (w *sweep) beforeErasing(ctx context.Context, d deletion, ids []string) error {
	byNote := map[string][]uint64{}
	for _, revision := range d.Members {
		if note := own("before erasing", w.registry.outlines[revision].kind.Name+" from "+d.Table); w.store.defines(note) {
			byNote[note] = append(byNote[note], revision)
		}
	}
	for note, revisions := range byNote {
		d.Members = revisions
		sent := append(hints(ids), sentKey(w.keys.Token), sentList("sent_ids", "String", ids))
		data := map[string]any{"Deletion": d, "Search": search{Table: d.Table, AllDays: true, Hint: true}}
		if err := w.store.execEverywhereWith(ctx, note, data, sent); err != nil {
			return err
		}
	}
	return nil
}
