package backup

import (
	"context"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
	"github.com/headcount/headcount/sinks"
)

// transfer says where a server finds a stage. A plain backup has all in one place.
func (r *recovery) transfer(stage string, on *sinks.Server) transfer {
	tables := tablesOf(r.db, stage, r.version)
	if r.Plain != "" {
		return transfer{tables, sinks.Quote(r.Plain, "`"), r.From}
	}
	return transfer{tables, nameInBackups, stagePlace(r.db, r.From, r.try, stage, on)}
}

// findBackup looks for the try that has its last stage, and reads that.
func (r *recovery) findBackup(ctx context.Context) error {
	if err := checkLayout(r.db); err != nil {
		return err
	}
	if r.Plain != "" && r.db.Clustered() {
		return retry.Refuse("headcount cannot restore a plain backup with clickhouse.cluster; see \"Clusters\" in docs/backup.md")
	}
	for r.try = 1; r.try <= backupTries; r.try++ {
		err := r.db.EachSchema(ctx, "open the backup", func(on *sinks.Schema) error { return r.readLastStage(ctx, on) })
		switch {
		case r.Plain != "" && chconn.Is(err, chconn.BackupNotFound, chconn.NotInBackup):
			return retry.Refuse("%v has no plain backup of a headcount database %q: %w", r.From, r.Plain, err)
		case !chconn.Is(err, chconn.BackupNotFound):
			return err
		}
	}
	return retry.Refuse("%v has no backup that `headcount backup` finished, with as many servers as clickhouse.dsn names; "+
		"for one that BACKUP DATABASE made, add --plain and the name that the database had", r.From)
}

func (r *recovery) readLastStage(ctx context.Context, on *sinks.Schema) error {
	if err := on.CreateDatabase(ctx); err != nil {
		return err
	}
	if err := r.readVersion(ctx, on); err != nil {
		return err
	}
	table := r.db.LocalName("tickets")
	if !slices.Contains(r.db.TablesAt(r.version), table) {
		return nil
	}
	return r.readAside(ctx, on, table, sql.Of("read the backup's tickets", nil), func(rows driver.Rows) error {
		var t sinks.Ticket
		err := rows.Scan(&t.ID, &t.Sequence)
		if t.Sequence == backupSequence {
			r.tickets = append(r.tickets, t)
		}
		if t.Sequence == backupSequence || r.Plain != "" { // which has no ticket of its own, so the writers' must do
			r.proofs = append(r.proofs, t.ID)
		}
		return err
	})
}

func (r *recovery) readVersion(ctx context.Context, on *sinks.Schema) error {
	var version uint32
	var made string
	query := sql.Of("read the backup's version", nil)
	err := r.readAside(ctx, on, "schema_versions", query, func(rows driver.Rows) error { return rows.Scan(&version, &made) })
	r.version = int(version)
	switch {
	case err != nil:
		return err
	case version < sinks.FirstReleasedVersion || version == sinks.FenceVersion:
		return retry.Refuse("the backup is of a database that was not ready; restore another")
	case r.version > sinks.SchemaVersion:
		return retry.Refuse("the backup is at schema version %d, and this release knows %d; upgrade headcount",
			version, sinks.SchemaVersion)
	case made != r.db.Layout():
		return retry.Refuse("the backup was made with %s; set the same", made)
	}
	return nil
}

// readAside runs a query on one table of the last stage, and leaves nothing behind.
func (r *recovery) readAside(ctx context.Context, on *sinks.Schema, table string, query sinks.Statement,
	scan func(driver.Rows) error) error {
	drop := sql.Of("drop tables", []string{"backup_aside"})
	if err := on.Exec(ctx, drop); err != nil {
		return err
	}
	t := r.transfer(lastStage, on.Server)
	t.Tables = []string{table}
	if err := on.Exec(ctx, sql.Of("put aside", t)); err != nil {
		return t.explain(err)
	}
	if err := on.Query(ctx, query, scan); err != nil {
		return err
	}
	return on.Exec(ctx, drop)
}
