package sinks

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// serverSchema is the database as one server has it.
type serverSchema struct {
	layout
	node    *chconn.Conn
	sql     *template.Template // reads tables by name, as views do
	version int
	tables  map[string]string // the UUID of each table and view
}

// eachSchema runs do on every server of the DSN, unless one is too old or its schema too new.
func (s *Store) eachSchema(ctx context.Context, step string, do func(*serverSchema) error) error {
	err := s.eachNode(step, func(node *chconn.Conn) error {
		if err := node.CheckVersion(); err != nil {
			return err
		}
		version, err := s.version(ctx, node)
		if err != nil {
			return err
		}
		server, err := node.ServerVersion()
		if err != nil {
			return err
		}
		l := s.layout
		l.hasRatios = proto.CheckMinVersion(proto.Version{Major: 24, Minor: 12}, server.Version)
		found := &serverSchema{layout: l, node: node, sql: l.templates(l.name), version: version}
		if err := found.listTables(ctx); err != nil {
			return err
		}
		return do(found)
	})
	if err != nil {
		return err
	}
	return s.checkCluster(ctx)
}

func (s *serverSchema) listTables(ctx context.Context) error {
	s.tables = map[string]string{}
	return scanAll(ctx, s.node, render(s.sql, "list tables", s.database), func(rows driver.Rows) error {
		var name, uuid string
		err := rows.Scan(&name, &uuid)
		s.tables[name] = uuid
		return err
	})
}

var creation = regexp.MustCompile("(?m)^CREATE (?:TABLE IF NOT EXISTS|OR REPLACE VIEW) `(?:[^`\\\\]|\\\\.)*`\\.(\\w+)")

// created lists the tables and views that a script makes.
func created(script string) (names []string) {
	for _, found := range creation.FindAllStringSubmatch(script, -1) {
		names = append(names, found[1])
	}
	return names
}

// absent lists what a script makes, and the server lacks.
func (s *serverSchema) absent(script string) []string {
	return slices.DeleteFunc(created(script), func(name string) bool { return s.tables[name] != "" })
}

// firstReleasedVersion is the oldest schema that any user has.
const firstReleasedVersion = 3

// lostTables lists those that the schema's version should have, and lacks.
func (s *serverSchema) lostTables(ctx context.Context) (lost []string, err error) {
	version := s.version
	// Checkpoints show that the schema was once whole, even if its version is lost too. A cluster's may be another server's.
	if version == 0 && s.cluster == "" && s.tables["checkpoints"] != "" {
		var checkpoints uint64
		err = s.node.QueryRow(ctx, "SELECT count() FROM "+s.name("checkpoints")).Scan(&checkpoints)
		if checkpoints > 0 {
			version = firstReleasedVersion
		}
	}
	for _, file := range migrations[:version] {
		lost = append(lost, s.absent(render(s.sql, file, migration{}))...)
	}
	return lost, err
}

// checkTables refuses to go on without a table. Made again empty, it would give wrong figures with no sign of it.
func (s *serverSchema) checkTables(ctx context.Context) error {
	lost, err := s.lostTables(ctx)
	if err != nil || len(lost) == 0 {
		return err
	}
	return retry.Refuse("database %q has lost tables: %s; "+
		"restore the database, or make them again, empty, with `headcount migrate --force`",
		s.database, strings.Join(lost, ", "))
}

// CheckSchema refuses a server that is too old, and a schema that this release did not make or that is not whole.
func (s *Store) CheckSchema(ctx context.Context) error {
	return s.eachSchema(ctx, "check the schema", func(found *serverSchema) error {
		if err := found.checkVersion(); err != nil {
			return err
		}
		if err := found.checkTables(ctx); err != nil {
			return err
		}
		return found.checkViews(ctx)
	})
}

func (s *serverSchema) checkVersion() error {
	if s.version < len(migrations) {
		return retry.Refuse("%w", s.errOldSchema(s.version))
	}
	return nil
}

func (l layout) errOldSchema(version int) error {
	return fmt.Errorf("database %q is at schema version %d of %d; run `headcount migrate`", l.database, version, len(migrations))
}

// version is 0 where there is no schema. It refuses one that this release cannot use.
func (s *Store) version(ctx context.Context, conn *chconn.Conn) (int, error) {
	var version uint32
	var made string
	passOver := 0
	if s.restoring {
		passOver = fenceVersion
	}
	err := conn.QueryRow(ctx, render(s.sql, "read the schema version", passOver)).Scan(&version, &made)
	switch {
	case chconn.Is(err, chconn.UnknownDatabase, chconn.UnknownTable):
		return 0, nil
	case err != nil:
		return 0, err
	case version == fenceVersion:
		return 0, errFenced
	case int(version) > len(migrations):
		return 0, retry.Refuse("database %q is at schema version %d, and this release knows %d; upgrade headcount",
			s.layout.database, version, len(migrations))
	case version > 0 && made != s.layout.String():
		return 0, retry.Refuse("database %q was made with %s; set the same, or name another database in clickhouse.dsn",
			s.layout.database, made)
	}
	return int(version), nil
}

// checkSchemaVersion is for a program that has started. An older schema is worth waiting out, as someone may be making it again.
func (s *Store) checkSchemaVersion(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	version, err := s.version(ctx, s.conn)
	if err == nil && version < len(migrations) {
		return s.layout.errOldSchema(version)
	}
	return s.explain("read the schema version", err)
}

func (s *Store) checkCluster(ctx context.Context) error {
	if s.layout.cluster == "" {
		return nil
	}
	return s.query(ctx, "count nodes", s.layout.cluster, func(rows driver.Rows) error {
		var nodes uint64
		if err := rows.Scan(&nodes); err != nil {
			return err
		}
		if named := len(s.conn.Options.Addr); int(nodes) != named {
			return retry.Refuse("cluster %q has %d servers, and clickhouse.dsn names %d; "+
				"name each one, as in clickhouse://a:9000,b:9000/db",
				s.layout.cluster, nodes, named)
		}
		return nil
	})
}
