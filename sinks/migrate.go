package sinks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/chconn"
	"github.com/headcount/headcount/internal/retry"
)

// Migrate creates or upgrades the schema. Every statement can be repeated, so any number of
// workers may run it at once with no lock, and one that dies halfway leaves nothing to repair.
func (s *Store) Migrate(ctx context.Context) error {
	err := s.eachNode("migrate", func(node *chconn.Conn) error {
		version, err := s.version(ctx, node)
		files := migrations()
		if err != nil || version == len(files) {
			return err
		}
		if err := s.createDatabase(ctx, node); err != nil {
			return err
		}
		schema := s.layout.templates(s.layout.name)
		for _, file := range slices.Concat([]string{"schema_versions"}, files[version:], filesIn("views")) {
			if err := execAll(ctx, node, render(schema, file, nil)); err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
		}
		return node.Exec(ctx, render(schema, "record version", []any{len(files), quote(s.layout.String(), "'")}))
	})
	if err != nil {
		return err
	}
	return s.checkCluster(ctx)
}

// createDatabase looks first, as a user with a database of their own may lack the right to create one.
func (s *Store) createDatabase(ctx context.Context, node *chconn.Conn) error {
	var exists uint8
	name := quote(s.layout.database, "`")
	if err := node.QueryRow(ctx, "EXISTS DATABASE "+name).Scan(&exists); err != nil || exists == 1 {
		return err
	}
	return node.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+name)
}

func execAll(ctx context.Context, node *chconn.Conn, script string) error {
	for statement := range strings.SplitSeq(script, ";\n") {
		if strings.TrimSpace(statement) == "" {
			continue
		}
		if err := node.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// CheckSchema refuses a schema that this release did not make.
func (s *Store) CheckSchema(ctx context.Context) error {
	err := s.eachNode("check the schema", func(node *chconn.Conn) error {
		version, err := s.version(ctx, node)
		if err == nil && version < len(migrations()) {
			return retry.Refuse("database %q is at schema version %d of %d; run `headcount migrate`", s.layout.database, version, len(migrations()))
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.checkCluster(ctx)
}

func (s *Store) version(ctx context.Context, node *chconn.Conn) (int, error) {
	var version uint32
	var made string
	err := node.QueryRow(ctx, render(s.sql, "read version", nil)).Scan(&version, &made)
	switch {
	case chconn.Is(err, chconn.UnknownDatabase, chconn.UnknownTable):
		return 0, nil
	case err != nil:
		return 0, err
	case int(version) > len(migrations()):
		return 0, retry.Refuse("database %q is at schema version %d, and this release knows %d; upgrade headcount",
			s.layout.database, version, len(migrations()))
	case version > 0 && made != s.layout.String():
		return 0, retry.Refuse("database %q was made with %s; set the same, or name another database in clickhouse.dsn", s.layout.database, made)
	}
	return int(version), nil
}

func (s *Store) checkCluster(ctx context.Context) error {
	if s.layout.cluster == "" {
		return nil
	}
	return s.query(ctx, "count nodes", quote(s.layout.cluster, "'"), func(rows driver.Rows) error {
		var nodes uint64
		if err := rows.Scan(&nodes); err != nil {
			return err
		}
		if named := len(s.conn.Options.Addr); int(nodes) != named {
			return retry.Refuse("cluster %q has %d servers, and clickhouse.dsn names %d; name each one, as in clickhouse://a:9000,b:9000/db",
				s.layout.cluster, nodes, named)
		}
		return nil
	})
}
