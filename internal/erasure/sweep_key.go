package erasure

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
)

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
