package sinks

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// Schema is the database as one server has it.
type Schema struct {
	layout
	*Server
	Version int
	sql     *template.Template // reads tables by name, as views do
	tables  map[string]string  // the UUID of each table and view
}

// EachSchema runs do on every server of the DSN, unless one is too old or its schema too new.
func (db *DB) EachSchema(ctx context.Context, step string, do func(*Schema) error) error {
	err := db.EachServer(step, func(on *Server) error {
		if err := on.conn.CheckVersion(); err != nil {
			return err
		}
		version, err := db.version(ctx, on.conn)
		if err != nil {
			return err
		}
		server, err := on.conn.ServerVersion()
		if err != nil {
			return err
		}
		l := db.layout
		l.hasRatios = proto.CheckMinVersion(proto.Version{Major: 24, Minor: 12}, server.Version)
		found := &Schema{layout: l, Server: on, sql: l.bind(parsed(), l.name), Version: version}
		if err := found.listTables(ctx); err != nil {
			return err
		}
		return do(found)
	})
	if err != nil {
		return err
	}
	return db.checkCluster(ctx)
}

func (s *Schema) listTables(ctx context.Context) error {
	s.tables = map[string]string{}
	return s.Query(ctx, shared.Of("list tables", s.database), func(rows driver.Rows) error {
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
func (s *Schema) absent(script string) []string {
	return slices.DeleteFunc(created(script), func(name string) bool { return s.tables[name] != "" })
}

// Has reports whether the server has a table or a view.
func (s *Schema) Has(name string) bool { return s.tables[name] != "" }

// Views lists those that this release makes.
func (s *Schema) Views() []string { return created(s.viewScript()) }

// SchemaVersion is that of this release.
var SchemaVersion = len(migrations)

// TablesAt lists those that the migrations up to a version make.
func (db *DB) TablesAt(version int) (tables []string) {
	for _, file := range migrations[:version] {
		tables = append(tables, created(db.templates.render(shared.Of(file, migration{})))...)
	}
	return tables
}

// FenceVersion makes a fence, which keeps every writer out of a database that is being restored, or whose restore was cut short.
// It is a row of schema_versions with a version that no release knows, as workers read that table before each flush and migration.
const FenceVersion = math.MaxUint32

// ErrFenced is no refusal, so running workers wait for the restore.
var ErrFenced = errors.New("the database is being restored; if `headcount restore` is not running any more, run it again")

// FirstReleasedVersion is the oldest schema that any user has.
const FirstReleasedVersion = 3

// lostTables lists those that the schema's version should have, and lacks.
func (s *Schema) lostTables(ctx context.Context) (lost []string, err error) {
	version := s.Version
	// Checkpoints show that the schema was once whole, even if its version is lost too. A cluster's may be another server's.
	if version == 0 && s.cluster == "" && s.tables["checkpoints"] != "" {
		var checkpoints uint64
		err = s.conn.QueryRow(ctx, "SELECT count() FROM "+s.name("checkpoints")).Scan(&checkpoints)
		if checkpoints > 0 {
			version = FirstReleasedVersion
		}
	}
	for _, file := range migrations[:version] {
		lost = append(lost, s.absent(render(s.sql, file, migration{}))...)
	}
	return lost, err
}

// checkTables refuses to go on without a table. Made again empty, it would give wrong figures with no sign of it.
func (s *Schema) checkTables(ctx context.Context) error {
	lost, err := s.lostTables(ctx)
	if err != nil || len(lost) == 0 {
		return err
	}
	return retry.Refuse("database %q has lost tables: %s; "+
		"restore the database, or make them again, empty, with `headcount migrate --force`",
		s.database, strings.Join(lost, ", "))
}

// CheckSchema refuses a server that is too old, and a schema that this release did not make or that is not whole.
func (db *DB) CheckSchema(ctx context.Context) error {
	return db.EachSchema(ctx, "check the schema", func(found *Schema) error {
		if err := found.CheckVersion(); err != nil {
			return err
		}
		if err := found.checkTables(ctx); err != nil {
			return err
		}
		return found.checkViews(ctx)
	})
}

// CheckVersion refuses an older schema.
func (s *Schema) CheckVersion() error {
	if s.Version < len(migrations) {
		return retry.Refuse("%w", s.errOldSchema(s.Version))
	}
	return nil
}

func (l layout) errOldSchema(version int) error {
	return fmt.Errorf("database %q is at schema version %d of %d; run `headcount migrate`", l.database, version, len(migrations))
}

// version is 0 where there is no schema. It refuses one that this release cannot use.
func (db *DB) version(ctx context.Context, conn *chconn.Conn) (int, error) {
	var version uint32
	var made string
	passOver := 0
	switch {
	case db.PassesFence:
		passOver = FenceVersion
	case db.repartitions:
		passOver = repartitionFence
	}
	err := conn.QueryRow(ctx, db.templates.render(shared.Of("read the schema version", passOver))).Scan(&version, &made)
	switch {
	case chconn.Is(err, chconn.UnknownDatabase, chconn.UnknownTable):
		return 0, nil
	case err != nil:
		return 0, err
	case version == FenceVersion:
		return 0, ErrFenced
	case version == repartitionFence:
		return 0, errRepartitioning
	case int(version) > len(migrations):
		return 0, retry.Refuse("database %q is at schema version %d, and this release knows %d; upgrade headcount",
			db.layout.database, version, len(migrations))
	case version > 0 && made != db.layout.String():
		return 0, retry.Refuse("database %q was made with %s; set the same, or name another database in clickhouse.dsn",
			db.layout.database, made)
	}
	return int(version), nil
}

// CheckVersion is for a program that has started. An older schema is worth waiting out, as someone may be making it again.
func (db *DB) CheckVersion(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, db.timeout)
	defer cancel()
	version, err := db.version(ctx, db.conn)
	if err == nil && version < len(migrations) {
		return db.layout.errOldSchema(version)
	}
	return db.explain("read the schema version", err)
}

func (db *DB) checkCluster(ctx context.Context) error {
	if db.layout.cluster == "" {
		return nil
	}
	// On a connection outside the database, which a restore has yet to make.
	return db.EachServer("count nodes", func(on *Server) error {
		var nodes uint64
		if err := on.Scan(ctx, shared.Of("count nodes", db.layout.cluster), &nodes); err != nil {
			return err
		}
		if named := len(db.conn.Options.Addr); int(nodes) != named {
			return retry.Refuse("cluster %q has %d servers, and clickhouse.dsn names %d; "+
				"name each one, as in clickhouse://a:9000,b:9000/db",
				db.layout.cluster, nodes, named)
		}
		return nil
	})
}
