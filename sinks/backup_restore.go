package sinks

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/backup"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// recovery is one call of RestoreBackup.
type recovery struct {
	backup.Request
	store  *Store // patient, and not stopped by the fence
	old    *Store
	secret config.Secret

	try     int      // the one that is whole
	version int      // of the backup's schema
	tickets []Ticket // of this backup and the earlier ones. No writer's is restored, so each starts again
	proofs  []uint64 // the tickets that the old database must have
}

// RestoreBackup fills an empty database from a backup, and repeats the erasures of the old database, unless that is nil.
// No worker can use the database until it is done. After an error, call it again.
func (s *Store) RestoreBackup(ctx context.Context, asked backup.Request, old *Store,
	secret config.Secret) (done backup.Restored, err error) {
	r := &recovery{Request: asked, old: old, secret: secret}
	if r.store, err = s.patiently(); err != nil {
		return done, err
	}
	defer r.store.Close()
	r.store.restoring = true
	if err := s.checkEmpty(ctx); err != nil {
		return done, err
	}
	if err := r.findBackup(ctx); err != nil {
		return done, err
	}
	if err := r.checkOld(ctx); err != nil {
		return done, err
	}
	fence := newFence()
	if err := r.store.execEverywhere(ctx, "raise the fence", fence); err != nil {
		return done, err
	}
	if done, err = r.fill(ctx); err != nil {
		return done, fmt.Errorf("%w; the restore is not complete, so run it again", err)
	}
	if err := r.store.execEverywhere(ctx, "lift the fence", fence); err != nil {
		return done, err
	}
	return done, s.CheckSchema(ctx) // which fails if a later restore has taken over
}

// fill does all that must happen behind the fence.
func (r *recovery) fill(ctx context.Context) (done backup.Restored, err error) {
	if err := r.putBack(ctx); err != nil {
		return done, err
	}
	checkpoints, err := r.store.Checkpoints(ctx)
	if err != nil {
		return done, err
	}
	done.CountedUntil = lastWritten(checkpoints)
	if r.Plain != nil {
		if err := r.rewind(ctx, checkpoints); err != nil {
			return done, err
		}
	}
	if done.Carried, err = r.eraseAgain(ctx, done.CountedUntil); err != nil {
		return done, err
	}
	// Only now, as they tell a later restore that this database knows the erasures.
	if !r.MayForget {
		if err := r.store.writeTickets(ctx, r.tickets...); err != nil {
			return done, err
		}
	}
	return done, r.purge(ctx)
}

// purge is for a copy from before a purge had finished. No reader has seen those rows here, so it does not wait.
func (r *recovery) purge(ctx context.Context) error {
	registry, err := r.store.Registry(ctx)
	if err != nil {
		return err
	}
	return r.store.deleteLeftovers(ctx, registry)
}

// putBack leaves the backup's tables, in today's schema.
func (r *recovery) putBack(ctx context.Context) error {
	s := r.store
	if err := s.eachSchema(ctx, "restore", func(on *serverSchema) error { return r.putBackOn(ctx, on) }); err != nil {
		return err
	}
	if _, err := s.ForceMigrate(ctx); err != nil { // which also makes the tables that no backup has
		return err
	}
	return s.execEverywhere(ctx, "forget the marks' parts", nil)
}

func (r *recovery) putBackOn(ctx context.Context, on *serverSchema) error {
	if err := on.dropAll(ctx, r.store.tablesAt(len(migrations))); err != nil {
		return err
	}
	for _, stage := range []string{rowsStage, progressStage} {
		t := r.transfer(stage, on.node)
		if err := on.node.Exec(ctx, render(on.sql, "put back", t)); err != nil {
			return t.explain(err)
		}
		if err := on.reloadMutated(ctx, t.Tables); err != nil {
			return err
		}
	}
	return on.recordVersion(ctx, r.version)
}

// dropAll drops the views first, so that nobody reads tables that are half full.
func (s *serverSchema) dropAll(ctx context.Context, tables []string) error {
	for _, table := range tables {
		if s.tables[table] != "" {
			continue
		}
		// A restore that was cut short may have left it detached, and then it could not be dropped.
		if err := s.node.Exec(ctx, render(s.sql, "attach table", table)); err != nil && !chconn.Is(err, chconn.NothingToAttach) {
			return err
		}
	}
	return execAll(ctx, s.node, render(s.sql, "drop tables", slices.Concat(created(s.viewScript()), tables)))
}

// reloadMutated works around a fault of ClickHouse 26.7. A restored part keeps the number of its last mutation, while its table counts
// from 1 until it is loaded again. The next mutations would pass for done, so an erasure would succeed and delete nothing.
func (s *serverSchema) reloadMutated(ctx context.Context, tables []string) error {
	for _, table := range tables {
		var mutated uint64
		err := s.node.QueryRow(ctx, render(s.sql, "count mutated rows", table)).Scan(&mutated)
		if err == nil && mutated > 0 {
			err = execAll(ctx, s.node, render(s.sql, "reload table", table))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func lastWritten(checkpoints map[Stream]Checkpoint) (last time.Time) {
	for _, c := range checkpoints {
		if c.WrittenAt.After(last) {
			last = c.WrittenAt
		}
	}
	return last
}

// rewind has all that Kafka holds read again and rolled up again, as a plain backup may vouch for rows that it lacks.
// A checkpoint that Kafka no longer reaches stays, so that a worker reports the gap.
func (r *recovery) rewind(ctx context.Context, checkpoints map[Stream]Checkpoint) error {
	registry, err := r.store.Registry(ctx)
	if err != nil {
		return err
	}
	expired := map[Stream]Checkpoint{}
	for name, source := range registry.Sources {
		for _, c := range checkpoints {
			offset, _ := source.Resume(c)
			if c.Source == source.ID && offset < r.Plain.LogStarts[name][c.Partition] {
				expired[c.Stream] = c
			}
		}
	}
	unsealedFrom := map[uint64]uint16{}
	for id, o := range registry.outlines {
		unsealedFrom[id] = uint16(o.of.Sealed)
	}
	if err := r.store.execEverywhere(ctx, "forget checkpoints and marks", unsealedFrom); err != nil {
		return err
	}
	return r.store.WriteCheckpoints(ctx, slices.Collect(maps.Values(expired)))
}
