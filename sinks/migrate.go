package sinks

import (
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// Migrate creates or upgrades the schema. Every statement can be repeated, so any number of
// workers may run it at once with no lock, and one that dies halfway leaves nothing to repair.
func (db *DB) Migrate(ctx context.Context) error {
	return db.EachSchema(ctx, "migrate", func(found *Schema) error {
		if err := found.checkTables(ctx); err != nil {
			return err
		}
		return found.migrate(ctx, found.Version)
	})
}

// Prepare migrates, or only checks if the settings forbid that.
func (db *DB) Prepare(ctx context.Context, cfg config.ClickHouse) error {
	if cfg.Migrate {
		return db.Migrate(ctx)
	}
	return db.CheckSchema(ctx)
}

// ForceMigrate is Migrate, but makes lost tables again, empty, where that refuses. It returns their names.
func (db *DB) ForceMigrate(ctx context.Context) (remade []string, err error) {
	err = db.EachSchema(ctx, "migrate", func(found *Schema) error {
		lost, err := found.lostTables(ctx)
		if err != nil {
			return err
		}
		remade = append(remade, lost...)
		return found.migrate(ctx, 0)
	})
	return slices.Compact(slices.Sorted(slices.Values(remade))), err
}

// migrate runs the migrations after a version. The new version is recorded last, so that it vouches for the views too.
func (s *Schema) migrate(ctx context.Context, after int) error {
	if after == len(migrations) {
		return s.updateViews(ctx)
	}
	if err := s.CreateDatabase(ctx); err != nil {
		return err
	}
	if err := s.start(ctx); err != nil {
		return err
	}
	if err := s.runMigrations(ctx, migrations[after:]); err != nil {
		return err
	}
	if err := s.updateViews(ctx); err != nil {
		return err
	}
	return s.RecordVersion(ctx, len(migrations))
}

func (s *Schema) runMigrations(ctx context.Context, files []string) error {
	for _, file := range files {
		state, err := s.describe(ctx)
		if err != nil {
			return err
		}
		if err := execAll(ctx, s.conn, render(s.sql, file, state)); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

// start makes in today's shape the tables that the migrations would make in an earlier one.
func (s *Schema) start(ctx context.Context) error {
	if err := execAll(ctx, s.conn, render(s.sql, "start", nil)); err != nil {
		return fmt.Errorf("start: %w", err)
	}
	for _, t := range kinds.Tables((*kind.Table).Daily) {
		err := s.makeDaily(ctx, t.Name, s.localName(t.Name), latestLayout)
		if chconn.Is(err, chconn.UnlikeReplicas) { // a new replica must have the layout of those that it joins
			err = s.makeDaily(ctx, t.Name, s.localName(t.Name), formerLayout)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.Name, err)
		}
	}
	return nil
}

// The layouts that a table with days may have; see daily.sql.
const formerLayout, latestLayout = true, false

// makeDaily makes a table, under a name, in the shape of one that has days.
func (s *Schema) makeDaily(ctx context.Context, table, name string, former bool) error {
	return s.Exec(ctx, shared.Of("make a daily table", dict("Table", table, "Name", name, "Former", former)))
}

// VersionRecord is a row of the table schema_versions.
type VersionRecord struct {
	Version int
	Layout  string
}

// RecordVersion says that the server's tables are those of a version.
func (s *Schema) RecordVersion(ctx context.Context, version int) error {
	return s.Exec(ctx, shared.Of("record the schema version", VersionRecord{version, fmt.Sprint(s.layout)}))
}

// migration is what a migration's template knows of the database as it was before.
type migration struct {
	Upgrading, Clustered bool
	columns              map[string][]string // by table
}

// Lacking returns the table, and on a cluster its local table, where they exist without the column.
func (m migration) Lacking(table, column string) (tables []string) {
	for _, name := range []string{table + "_local", table} {
		if columns := m.columns[name]; columns != nil && !slices.Contains(columns, column) {
			tables = append(tables, name)
		}
	}
	return tables
}

func (s *Schema) describe(ctx context.Context) (migration, error) {
	m := migration{Upgrading: s.Version > 0, Clustered: s.cluster != "", columns: map[string][]string{}}
	return m, s.Query(ctx, shared.Of("list columns", s.database), func(rows driver.Rows) error {
		var table, column string
		err := rows.Scan(&table, &column)
		m.columns[table] = append(m.columns[table], column)
		return err
	})
}

// CreateDatabase looks first, as a user with a database of their own may lack the right to create one.
func (s *Schema) CreateDatabase(ctx context.Context) error {
	var exists uint8
	name := Quote(s.database, "`")
	if err := s.conn.QueryRow(ctx, "EXISTS DATABASE "+name).Scan(&exists); err != nil || exists == 1 {
		return err
	}
	return s.conn.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+name)
}
