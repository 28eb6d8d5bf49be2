package sinks

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// A fence keeps every writer out of a database that is being restored, or whose restore was cut short. It is a row of
// schema_versions with a version that no release knows, as workers read that table before each flush and migration.
const fenceVersion = math.MaxUint32

// errFenced is no refusal, so running workers wait for the restore.
var errFenced = errors.New("the database is being restored; if `headcount restore` is not running any more, run it again")

// newFence is unlike that of any other restore.
func newFence() versionRecord { return versionRecord{fenceVersion, "restore " + rand.Text()} }

// checkEmpty refuses a database with anything to lose. What an unfinished restore has left is nothing.
func (s *Store) checkEmpty(ctx context.Context) error {
	fenced, atRisk := false, ""
	err := s.eachNode("look at the database", func(node *chconn.Conn) error {
		version, err := s.version(ctx, node)
		if errors.Is(err, errFenced) {
			fenced = true
			return nil
		}
		if err == nil && atRisk == "" {
			atRisk, err = s.findForeign(ctx, node, version)
		}
		if err == nil && atRisk == "" {
			atRisk, err = s.findRows(ctx, node)
		}
		return err
	})
	if err != nil || fenced || atRisk == "" {
		return err
	}
	return retry.Refuse("database %q is not empty: %s; name a new database in clickhouse.dsn, "+
		"or rename this one, which keeps its erasures for --erasures-from", s.layout.database, atRisk)
}

// findForeign tells of a table or view that a restore would drop for its name, and that headcount has not made, if there is any.
func (s *Store) findForeign(ctx context.Context, node *chconn.Conn, version int) (found string, err error) {
	schema := &serverSchema{layout: s.layout, sql: s.layout.templates(s.layout.name)}
	views, tables := created(schema.viewScript()), s.tablesAt(len(migrations))
	err = scanAll(ctx, node, render(s.sql, "tell views from tables", s.layout.database), func(rows driver.Rows) error {
		var name string
		var isView bool
		err := rows.Scan(&name, &isView)
		namedAsView := slices.Contains(views, name)
		dropped := namedAsView || slices.Contains(tables, name)
		if dropped && version == 0 || namedAsView && !isView {
			found = name + " would be replaced, and may not be headcount's"
		}
		return err
	})
	return found, err
}

// findRows tells of one of a server's tables that a backup would hold and that has rows, if there is any.
func (s *Store) findRows(ctx context.Context, node *chconn.Conn) (string, error) {
	for _, table := range slices.Concat(s.tablesOf(rowsStage, len(migrations)), s.tablesOf(progressStage, len(migrations))) {
		var rows uint64
		err := node.QueryRow(ctx, render(s.sql, "count rows", table)).Scan(&rows)
		if err != nil && !chconn.Is(err, chconn.UnknownDatabase, chconn.UnknownTable) {
			return "", err
		}
		if rows > 0 {
			return table + " has rows", nil
		}
	}
	return "", nil
}
