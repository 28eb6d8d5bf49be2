package sinks

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/servers/chconn"
)

// Migrate creates or upgrades the schema. Every statement can be repeated, so any number of
// workers may run it at once with no lock, and one that dies halfway leaves nothing to repair.
func (s *Store) Migrate(ctx context.Context) error {
	return s.eachSchema(ctx, "migrate", func(found *serverSchema) error {
		if err := found.checkTables(ctx); err != nil {
			return err
		}
		return found.migrate(ctx, found.version)
	})
}

// ForceMigrate is Migrate, but makes lost tables again, empty, where that refuses. It returns their names.
func (s *Store) ForceMigrate(ctx context.Context) (remade []string, err error) {
	err = s.eachSchema(ctx, "migrate", func(found *serverSchema) error {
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
func (s *serverSchema) migrate(ctx context.Context, after int) error {
	if after == len(migrations) {
		return s.updateViews(ctx)
	}
	if err := s.createDatabase(ctx); err != nil {
		return err
	}
	for _, file := range slices.Concat([]string{"start"}, migrations[after:]) {
		state, err := s.describe(ctx)
		if err != nil {
			return err
		}
		if err := execAll(ctx, s.node, render(s.sql, file, state)); err != nil {
			return fmt.Errorf("%s: %w", path.Base(file), err)
		}
	}
	if err := s.updateViews(ctx); err != nil {
		return err
	}
	return s.recordVersion(ctx, len(migrations))
}

// versionRecord is a row of the table schema_versions.
type versionRecord struct {
	Version int
	Layout  string
}

func (s *serverSchema) recordVersion(ctx context.Context, version int) error {
	return s.node.Exec(ctx, render(s.sql, "record the schema version", versionRecord{version, fmt.Sprint(s.layout)}))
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

func (s *serverSchema) describe(ctx context.Context) (migration, error) {
	m := migration{Upgrading: s.version > 0, Clustered: s.cluster != "", columns: map[string][]string{}}
	return m, scanAll(ctx, s.node, render(s.sql, "list columns", s.database), func(rows driver.Rows) error {
		var table, column string
		err := rows.Scan(&table, &column)
		m.columns[table] = append(m.columns[table], column)
		return err
	})
}

// createDatabase looks first, as a user with a database of their own may lack the right to create one.
func (s *serverSchema) createDatabase(ctx context.Context) error {
	var exists uint8
	name := quote(s.database, "`")
	if err := s.node.QueryRow(ctx, "EXISTS DATABASE "+name).Scan(&exists); err != nil || exists == 1 {
		return err
	}
	return s.node.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+name)
}

func statements(script string) []string {
	return slices.DeleteFunc(strings.Split(script, ";\n"), func(statement string) bool { return strings.TrimSpace(statement) == "" })
}

func execAll(ctx context.Context, node *chconn.Conn, script string) error {
	for _, statement := range statements(script) {
		if err := node.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
