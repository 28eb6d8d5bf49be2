package backup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/servers/chconn"
	"github.com/headcount/headcount/internal/update"
	"github.com/headcount/headcount/sinks"
)

// Request is what a restore is asked to do, with the choices that only an operator can make.
type Request struct {
	From Place
	// ErasuresFrom is the old database: its name on the same servers, or its DSN.
	ErasuresFrom string
	// MayForget goes on even if some of the erasures since the backup cannot be known.
	MayForget bool
	// Plain is the database's name in a backup that BACKUP DATABASE made, whose checkpoints may be ahead of its rows.
	// Only such a restore asks Kafka.
	Plain string
}

// Restored is what a restore has to tell.
type Restored struct {
	// CountedUntil is the time of the backup's last checkpoint, so the backup is no older. It is zero if there is none.
	CountedUntil time.Time
	// Carried is how many erasures the backup lacked, and were taken from the old database.
	Carried int
}

// recovery is one call of Restore.
type recovery struct {
	Request
	cfg       *config.Config
	db        *sinks.DB // patient, and not stopped by the fence
	old       *sinks.DB
	logStarts map[string]map[int32]int64 // the first offsets that Kafka holds, by a source's name and partition

	try     int            // the one that is whole
	version int            // of the backup's schema
	tickets []sinks.Ticket // of this backup and the earlier ones. No writer's is restored, so each starts again
	proofs  []uint64       // the tickets that the old database must have
}

// Restore fills an empty database from a backup, and repeats the erasures of the old database, if that is named.
// No worker can use the database until it is done. After an error, call it again.
func Restore(ctx context.Context, db *sinks.DB, cfg *config.Config, asked Request) (done Restored, err error) {
	r := &recovery{Request: asked, cfg: cfg}
	if r.ErasuresFrom != "" {
		if r.old, err = openOld(cfg.ClickHouse, r.ErasuresFrom); err != nil {
			return done, fmt.Errorf("--erasures-from: %w", err)
		}
		defer r.old.Close()
	}
	if r.Plain != "" {
		if r.logStarts, err = logStarts(ctx, cfg.Kafka); err != nil {
			return done, err
		}
	}
	if r.db, err = db.Patient(); err != nil {
		return done, err
	}
	defer r.db.Close()
	r.db.PassesFence = true
	if err := checkEmpty(ctx, db); err != nil {
		return done, err
	}
	if err := r.findBackup(ctx); err != nil {
		return done, err
	}
	if err := r.checkOld(ctx); err != nil {
		return done, err
	}
	fence := newFence()
	if err := r.db.ExecEverywhere(ctx, sql.Of("raise the fence", fence)); err != nil {
		return done, err
	}
	if done, err = r.fill(ctx); err != nil {
		return done, fmt.Errorf("%w; the restore is not complete, so run it again", err)
	}
	if err := r.db.ExecEverywhere(ctx, sql.Of("lift the fence", fence)); err != nil {
		return done, err
	}
	return done, db.CheckSchema(ctx) // which fails if a later restore has taken over
}

// fill does all that must happen behind the fence.
func (r *recovery) fill(ctx context.Context) (done Restored, err error) {
	if err := r.putBack(ctx); err != nil {
		return done, err
	}
	checkpoints, err := r.db.Checkpoints(ctx)
	if err != nil {
		return done, err
	}
	done.CountedUntil = lastWritten(checkpoints)
	if r.Plain != "" {
		if err := r.rewind(ctx, checkpoints); err != nil {
			return done, err
		}
	}
	today := uint16(r.cfg.Days.Today())
	if done.Carried, err = erasure.Carry(ctx, r.db, r.old, r.cfg.IDSecret, done.CountedUntil, today); err != nil {
		return done, err
	}
	// Only now, as they tell a later restore that this database knows the erasures.
	if !r.MayForget {
		if err := r.db.WriteTickets(ctx, r.tickets...); err != nil {
			return done, err
		}
	}
	return done, r.purge(ctx)
}

// purge is for a copy from before a purge had finished. No reader has seen those rows here, so it does not wait.
func (r *recovery) purge(ctx context.Context) error {
	seen, err := registry.Read(ctx, r.db)
	if err != nil {
		return err
	}
	return update.PurgeNow(ctx, r.db, seen)
}

// putBack leaves the backup's tables, in today's schema.
func (r *recovery) putBack(ctx context.Context) error {
	db := r.db
	if err := db.EachSchema(ctx, "restore", func(on *sinks.Schema) error { return r.putBackOn(ctx, on) }); err != nil {
		return err
	}
	if _, err := db.ForceMigrate(ctx); err != nil { // which also makes the tables that no backup has
		return err
	}
	return db.ExecEverywhere(ctx, sql.Of("forget the marks' parts", nil))
}

func (r *recovery) putBackOn(ctx context.Context, on *sinks.Schema) error {
	if err := dropAll(ctx, on, r.db.TablesAt(sinks.SchemaVersion)); err != nil {
		return err
	}
	for _, stage := range []string{rowsStage, progressStage} {
		t := r.transfer(stage, on.Server)
		if err := on.Exec(ctx, sql.Of("put back", t)); err != nil {
			return t.explain(err)
		}
		if err := reloadMutated(ctx, on, t.Tables); err != nil {
			return err
		}
	}
	return on.RecordVersion(ctx, r.version)
}

// dropAll drops the views first, so that nobody reads tables that are half full.
func dropAll(ctx context.Context, on *sinks.Schema, tables []string) error {
	for _, table := range tables {
		if on.Has(table) {
			continue
		}
		// A restore that was cut short may have left it detached, and then it could not be dropped.
		if err := on.Exec(ctx, sql.Of("attach table", table)); err != nil && !chconn.Is(err, chconn.NothingToAttach) {
			return err
		}
	}
	return on.Exec(ctx, sql.Of("drop tables", slices.Concat(on.Views(), tables)))
}

// reloadMutated works around a fault of ClickHouse 26.7. A restored part keeps the number of its last mutation, while its table counts
// from 1 until it is loaded again. The next mutations would pass for done, so an erasure would succeed and delete nothing.
func reloadMutated(ctx context.Context, on *sinks.Schema, tables []string) error {
	for _, table := range tables {
		var mutated uint64
		err := on.Scan(ctx, sql.Of("count mutated rows", table), &mutated)
		if err == nil && mutated > 0 {
			err = on.Exec(ctx, sql.Of("reload table", table))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func lastWritten(checkpoints map[sinks.Stream]sinks.Checkpoint) (last time.Time) {
	for _, c := range checkpoints {
		if c.WrittenAt.After(last) {
			last = c.WrittenAt
		}
	}
	return last
}
