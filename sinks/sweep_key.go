package sinks

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"

	"github.com/headcount/headcount/internal/erasure"
)

// sweepKey hashes the ids in one sweep's deletions, whose text ClickHouse keeps. Once the key is deleted, those hashes tell nothing.
// A sweep that fails leaves it, as the server may still be deleting. It then expires after two days.
type sweepKey struct {
	erasure.Key
	id uint64
}

func (w *sweep) storeKey(ctx context.Context) error {
	if w.key != nil {
		return nil
	}
	w.key = &sweepKey{erasure.NewKeys(rand.Text()).Erased, mathrand.Uint64()}
	return w.store.execEverywhereWith(ctx, "store the sweep's key", w.key.id, []sentTable{sentKey(w.key.Key)})
}

func (w *sweep) deleteKey(ctx context.Context) error {
	if w.key == nil {
		return nil
	}
	return w.store.execEverywhere(ctx, "delete the sweep's key", w.key.id)
}
