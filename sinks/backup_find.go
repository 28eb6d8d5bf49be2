package sinks

import (
	"context"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// transfer says where a server finds a stage. A plain backup has all in one place.
func (r *recovery) transfer(stage string, node *chconn.Conn) transfer {
	tables := r.store.tablesOf(stage, r.version)
	if r.Plain != nil {
		return transfer{tables, quote(r.Plain.Database, "`"), r.From}
	}
	return transfer{tables, nameInBackups, r.store.stagePlace(r.From, r.try, stage, node)}
}

// findBackup looks for the try that has its last stage, and reads that.
func (r *recovery) findBackup(ctx context.Context) error {
	if err := r.store.layout.checkBackupLayout(); err != nil {
		return err
	}
	if r.Plain != nil && r.store.layout.cluster != "" {
		return retry.Refuse("headcount cannot restore a plain backup with clickhouse.cluster; see \"Clusters\" in docs/backup.md")
	}
	for r.try = 1; r.try <= backupTries; r.try++ {
		err := r.store.eachSchema(ctx, "open the backup", func(on *serverSchema) error { return r.readLastStage(ctx, on) })
		switch {
		case r.Plain != nil && chconn.Is(err, chconn.BackupNotFound, chconn.NotInBackup):
			return retry.Refuse("%v has no plain backup of a headcount database %q: %w", r.From, r.Plain.Database, err)
		case !chconn.Is(err, chconn.BackupNotFound):
			return err
		}
	}
	return retry.Refuse("%v has no backup that `headcount backup` finished, with as many servers as clickhouse.dsn names; "+
		"for one that BACKUP DATABASE made, add --plain and the name that the database had", r.From)
}

func (r *recovery) readLastStage(ctx context.Context, on *serverSchema) error {
	if err := on.createDatabase(ctx); err != nil {
		return err
	}
	if err := r.readVersion(ctx, on); err != nil {
		return err
	}
	table := on.localName("tickets")
	if !slices.Contains(r.store.tablesAt(r.version), table) {
		return nil
	}
	return r.readAside(ctx, on, table, render(on.sql, "read the backup's tickets", nil), func(rows driver.Rows) error {
		var t Ticket
		err := rows.Scan(&t.ID, &t.Sequence)
		if t.Sequence == backupSequence {
			r.tickets = append(r.tickets, t)
		}
		if t.Sequence == backupSequence || r.Plain != nil { // which has no ticket of its own, so the writers' must do
			r.proofs = append(r.proofs, t.ID)
		}
		return err
	})
}

func (r *recovery) readVersion(ctx context.Context, on *serverSchema) error {
	var version uint32
	var made string
	query := render(on.sql, "read the backup's version", nil)
	err := r.readAside(ctx, on, "schema_versions", query, func(rows driver.Rows) error { return rows.Scan(&version, &made) })
	r.version = int(version)
	switch {
	case err != nil:
		return err
	case version < firstReleasedVersion || version == fenceVersion:
		return retry.Refuse("the backup is of a database that was not ready; restore another")
	case r.version > len(migrations):
		return retry.Refuse("the backup is at schema version %d, and this release knows %d; upgrade headcount", version, len(migrations))
	case made != r.store.layout.String():
		return retry.Refuse("the backup was made with %s; set the same", made)
	}
	return nil
}

// readAside runs a query on one table of the last stage, and leaves nothing behind.
func (r *recovery) readAside(ctx context.Context, on *serverSchema, table, query string, scan func(driver.Rows) error) error {
	drop := render(on.sql, "drop tables", []string{"backup_aside"})
	if err := execAll(ctx, on.node, drop); err != nil {
		return err
	}
	t := r.transfer(lastStage, on.node)
	t.Tables = []string{table}
	if err := on.node.Exec(ctx, render(on.sql, "put aside", t)); err != nil {
		return t.explain(err)
	}
	if err := scanAll(ctx, on.node, query, scan); err != nil {
		return err
	}
	return execAll(ctx, on.node, drop)
}
