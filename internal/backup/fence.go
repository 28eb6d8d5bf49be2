package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/chconn"
	"github.com/headcount/headcount/sinks"
)

// newFence is unlike that of any other restore.
func newFence() sinks.VersionRecord {
	return sinks.VersionRecord{Version: sinks.FenceVersion, Layout: "restore " + rand.Text()}
}

// checkEmpty refuses a database with anything to lose. What an unfinished restore has left is nothing.
func checkEmpty(ctx context.Context, db *sinks.DB) error {
	atRisk := ""
	err := db.EachSchema(ctx, "look at the database", func(on *sinks.Schema) (err error) {
		if atRisk == "" {
			atRisk, err = findForeign(ctx, db, on)
		}
		if err == nil && atRisk == "" {
			atRisk, err = findRows(ctx, db, on.Server)
		}
		return err
	})
	if errors.Is(err, sinks.ErrFenced) {
		return nil
	}
	if err != nil || atRisk == "" {
		return err
	}
	return retry.Refuse("database %q is not empty: %s; name a new database in clickhouse.dsn, "+
		"or rename this one, which keeps its erasures for --erasures-from", db.Name(), atRisk)
}

// findForeign tells of a table or view that a restore would drop for its name, and that headcount has not made, if there is any.
func findForeign(ctx context.Context, db *sinks.DB, on *sinks.Schema) (found string, err error) {
	views, tables := on.Views(), db.TablesAt(sinks.SchemaVersion)
	err = on.Query(ctx, sql.Of("tell views from tables", db.Name()), func(rows driver.Rows) error {
		var name string
		var isView bool
		err := rows.Scan(&name, &isView)
		namedAsView := slices.Contains(views, name)
		dropped := namedAsView || slices.Contains(tables, name)
		if dropped && on.Version == 0 || namedAsView && !isView {
			found = name + " would be replaced, and may not be headcount's"
		}
		return err
	})
	return found, err
}

// findRows tells of one of a server's tables that a backup would hold and that has rows, if there is any.
func findRows(ctx context.Context, db *sinks.DB, on *sinks.Server) (string, error) {
	for _, table := range slices.Concat(tablesOf(db, rowsStage, sinks.SchemaVersion), tablesOf(db, progressStage, sinks.SchemaVersion)) {
		var rows uint64
		err := on.Scan(ctx, sql.Of("count rows", table), &rows)
		if err != nil && !chconn.Is(err, chconn.UnknownDatabase, chconn.UnknownTable) {
			return "", err
		}
		if rows > 0 {
			return table + " has rows", nil
		}
	}
	return "", nil
}
