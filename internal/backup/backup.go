// Package backup has ClickHouse copy the database while workers run, and puts such a copy back, with the erasures that came since.
// A new table that vouches for other rows, as checkpoints does, belongs in the first stage.
package backup

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/internal/servers/chconn"
	"github.com/headcount/headcount/sinks"
)

//go:embed *.sql
var files embed.FS

var sql = sinks.NewQueries(files)

// ClickHouse copies each table at another moment. So a backup is three of ClickHouse's, which are called its stages.
//
// Checkpoints and the marks of rollups vouch for rows that were written before them, so they are copied first. Rows that are ahead
// of them are what a crashed flush leaves too. Rows are deleted or become out of date only after a change to the registry. So if that
// is the same before and after, the rows are whole, and only then is the last stage written. Without it, a restore takes none.
const (
	progressStage = "1-progress"
	rowsStage     = "2-rows"
	lastStage     = "3-done"
)

const (
	// backupTries is how often a backup begins. Each try has a folder, as ClickHouse can neither replace nor delete a backup.
	backupTries = 5
	// nameInBackups stands for the database, so that a restore need not be told what it was called.
	nameInBackups = "headcount"
	// backupSequence tells a backup's ticket from a writer's. A database that has the ticket is a later state of the backup.
	backupSequence uint64 = math.MaxUint64
)

// tablesOf lists the tables that a stage has, at a schema version.
func tablesOf(db *sinks.DB, stage string, version int) []string {
	progress := []string{db.LocalName("checkpoints"), db.LocalName("rolled")}
	switch stage {
	case progressStage:
		return progress
	case lastStage:
		return []string{"schema_versions", db.LocalName("tickets")}
	}
	unwanted := []string{"view_versions", db.LocalName("heartbeats")} // a restored heartbeat would pass for a worker
	others := slices.Concat(progress, tablesOf(db, lastStage, version), unwanted)
	all := db.TablesAt(version)
	return slices.DeleteFunc(slices.Clone(all), func(table string) bool {
		distributed := slices.Contains(all, table+"_local")
		return distributed || slices.Contains(others, table)
	})
}

// stagePlace is where one server's share of a stage is.
func stagePlace(db *sinks.DB, place Place, try int, stage string, on *sinks.Server) Place {
	place = place.Within(fmt.Sprintf("try-%d/%s", try, stage))
	if !db.Clustered() {
		return place
	}
	return place.Within(fmt.Sprintf("server-%d-of-%d", on.Number, on.Of))
}

// transfer is what the templates "back up" and "put back" are given.
type transfer struct {
	Tables   []string
	Database string // in the backup, quoted
	Place    Place
}

// explain names the remedy for a place that ClickHouse cannot use.
func (t transfer) explain(err error) error {
	if err == nil {
		return nil
	}
	err = t.Place.Hide(err)
	switch {
	case chconn.Is(err, chconn.BackupExists):
		return retry.Refuse("there is a backup in %v already; give each one a folder of its own", t.Place)
	case chconn.Is(err, chconn.BadArguments, chconn.BadConfiguration):
		return retry.Refuse("%w; ClickHouse's configuration must allow the place, under backups.allowed_path or backups.allowed_disk", err)
	}
	return err
}

// checkLayout refuses Replicated tables. Restored under another name, they would join the old database's replicas.
func checkLayout(db *sinks.DB) error {
	if db.Replicated() {
		return retry.Refuse("headcount cannot back up or restore with clickhouse.replicated; see \"Clusters\" in docs/backup.md")
	}
	return nil
}

var (
	errChanged  = errors.New("a metric, a source, retention or an erasure changed while the tables were copied")
	errDeleting = errors.New("an erasure is deleting rows, or was cut short; if none is under way, run `headcount erase` again")
)

// Write has ClickHouse write a backup to a place, while workers run. If one is spoiled, it begins again after a pause.
func Write(ctx context.Context, db *sinks.DB, cfg *config.Config, to Place, log *slog.Logger) error {
	if err := checkLayout(db); err != nil {
		return err
	}
	if to.IsArchive() {
		return retry.Refuse("a backup has several parts, so name a folder and not an archive")
	}
	// Not CheckSchema, to which a user who lacks the right to back up would seem to have lost the tables.
	err := db.EachSchema(ctx, "check the schema", (*sinks.Schema).CheckVersion)
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		err := tryBackup(ctx, db, to, try, cfg.ClickHouse.Timeout)
		if !errors.Is(err, errChanged) {
			return err
		}
		if try == backupTries {
			return fmt.Errorf("in each of %d tries, %w; delete %v, and back up at a quieter time", try, err, to)
		}
		log.Warn("the backup begins again", "because", err, "useless_folder", to.Within(fmt.Sprint("try-", try)).String())
		retry.Sleep(ctx, cfg.Flush.Interval)
	}
}

func tryBackup(ctx context.Context, db *sinks.DB, to Place, try int, patience time.Duration) error {
	// A database that is made again may come to have the same registry, but not this ticket.
	ticket, err := db.NewTicket(ctx)
	if err != nil {
		return err
	}
	before, err := settledRegistry(ctx, db, patience)
	if err != nil {
		return err
	}
	if err := backUpStage(ctx, db, to, try, progressStage); err != nil {
		return err
	}
	if err := backUpStage(ctx, db, to, try, rowsStage); err != nil {
		return err
	}
	after, err := registry.Read(ctx, db)
	if err != nil {
		return err
	}
	if !before.Equal(after) {
		return errChanged
	}
	if err := db.RenewTicket(ctx, ticket, backupSequence); err != nil {
		return err
	}
	return backUpStage(ctx, db, to, try, lastStage)
}

// settledRegistry waits for a sweep's deletions, as a copy could have neither an erased member nor its token.
func settledRegistry(ctx context.Context, db *sinks.DB, patience time.Duration) (seen *registry.Registry, err error) {
	err = retry.Within(ctx, patience, func(ctx context.Context) error {
		seen, err = registry.Read(ctx, db)
		if err == nil && rollup.IsDeleting(seen) {
			return errDeleting
		}
		return err
	})
	return seen, err
}

func backUpStage(ctx context.Context, db *sinks.DB, to Place, try int, stage string) error {
	patient, err := db.Patient()
	if err != nil {
		return err
	}
	defer patient.Close()
	return patient.EachServer("back up", func(on *sinks.Server) error {
		t := transfer{tablesOf(db, stage, sinks.SchemaVersion), nameInBackups, stagePlace(db, to, try, stage, on)}
		return t.explain(on.Exec(ctx, sql.Of("back up", t)))
	})
}
