package sinks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/backup"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
)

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
func (s *Store) tablesOf(stage string, version int) []string {
	progress := []string{s.layout.localName("checkpoints"), s.layout.localName("rolled")}
	switch stage {
	case progressStage:
		return progress
	case lastStage:
		return []string{"schema_versions", s.layout.localName("tickets")}
	}
	unwanted := []string{"view_versions", s.layout.localName("heartbeats")} // a restored heartbeat would pass for a worker
	others := slices.Concat(progress, s.tablesOf(lastStage, version), unwanted)
	all := s.tablesAt(version)
	return slices.DeleteFunc(slices.Clone(all), func(table string) bool {
		distributed := slices.Contains(all, table+"_local")
		return distributed || slices.Contains(others, table)
	})
}

// tablesAt lists those that the migrations up to a version make.
func (s *Store) tablesAt(version int) (tables []string) {
	for _, file := range migrations[:version] {
		tables = append(tables, created(render(s.sql, file, migration{}))...)
	}
	return tables
}

// stagePlace is where one server's share of a stage is.
func (s *Store) stagePlace(place backup.Place, try int, stage string, node *chconn.Conn) backup.Place {
	place = place.Within(fmt.Sprintf("try-%d/%s", try, stage))
	if s.layout.cluster == "" {
		return place
	}
	servers := s.conn.Options.Addr
	return place.Within(fmt.Sprintf("server-%d-of-%d", slices.Index(servers, node.Options.Addr[0])+1, len(servers)))
}

// transfer is what the templates "back up" and "put back" are given.
type transfer struct {
	Tables   []string
	Database string // in the backup, quoted
	Place    backup.Place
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

// checkBackupLayout refuses Replicated tables. Restored under another name, they would join the old database's replicas.
func (l layout) checkBackupLayout() error {
	if l.replicated {
		return retry.Refuse("headcount cannot back up or restore with clickhouse.replicated; see \"Clusters\" in docs/backup.md")
	}
	return nil
}

var (
	errChanged  = errors.New("a metric, a source, retention or an erasure changed while the tables were copied")
	errDeleting = errors.New("an erasure is deleting rows, or was cut short; if none is under way, run `headcount erase` again")
)

// BackUp has ClickHouse write a backup to a place, while workers run. If one is spoiled, it begins again after a pause.
func (s *Store) BackUp(ctx context.Context, to backup.Place, pause time.Duration, log *slog.Logger) error {
	if err := s.layout.checkBackupLayout(); err != nil {
		return err
	}
	if to.IsArchive() {
		return retry.Refuse("a backup has several parts, so name a folder and not an archive")
	}
	// Not CheckSchema, to which a user who lacks the right to back up would seem to have lost the tables.
	err := s.eachSchema(ctx, "check the schema", (*serverSchema).checkVersion)
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		err := s.tryBackup(ctx, to, try)
		if !errors.Is(err, errChanged) {
			return err
		}
		if try == backupTries {
			return fmt.Errorf("in each of %d tries, %w; delete %v, and back up at a quieter time", try, err, to)
		}
		log.Warn("the backup begins again", "because", err, "useless_folder", to.Within(fmt.Sprint("try-", try)).String())
		retry.Sleep(ctx, pause)
	}
}

func (s *Store) tryBackup(ctx context.Context, to backup.Place, try int) error {
	// A database that is made again may come to have the same registry, but not this ticket.
	ticket, err := s.NewTicket(ctx)
	if err != nil {
		return err
	}
	before, err := s.settledRegistry(ctx)
	if err != nil {
		return err
	}
	if err := s.backUpStage(ctx, to, try, progressStage); err != nil {
		return err
	}
	if err := s.backUpStage(ctx, to, try, rowsStage); err != nil {
		return err
	}
	after, err := s.Registry(ctx)
	if err != nil {
		return err
	}
	if !maps.Equal(before.entries, after.entries) {
		return errChanged
	}
	if err := s.RenewTicket(ctx, ticket, backupSequence); err != nil {
		return err
	}
	return s.backUpStage(ctx, to, try, lastStage)
}

// settledRegistry waits for a sweep's deletions, as a copy could have neither an erased member nor its token.
func (s *Store) settledRegistry(ctx context.Context) (registry *Registry, err error) {
	err = retry.Within(ctx, s.timeout, func(ctx context.Context) error {
		registry, err = s.Registry(ctx)
		if err == nil && registry.deleting() {
			return errDeleting
		}
		return err
	})
	return registry, err
}

func (s *Store) backUpStage(ctx context.Context, to backup.Place, try int, stage string) error {
	patient, err := s.patiently()
	if err != nil {
		return err
	}
	defer patient.Close()
	return patient.eachNode("back up", func(node *chconn.Conn) error {
		t := transfer{s.tablesOf(stage, len(migrations)), nameInBackups, s.stagePlace(to, try, stage, node)}
		return t.explain(node.Exec(ctx, render(s.sql, "back up", t)))
	})
}
