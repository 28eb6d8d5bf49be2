// Package sinks has the connection to ClickHouse, the schema, and the writing and restoring of rows and checkpoints.
// Every write may be repeated, so after any error the caller simply tries again. Inserts are synchronous and the tables fsync,
// so acknowledged means durable. Only the names in its example are promised to stay.
//
// # The schema
//
// The SQL is in templates: those of the folder sql, which all share, and each kind's. A table is made or altered by a new numbered file,
// in sql/migrations or in its kind's folder. Never edit a released one. A table that is altered also goes into the template start,
// in its new shape. Every statement must be repeatable, so that workers can migrate at once: ClickHouse lacks the lock that
// migration tools need. Views are no part of a migration. Change one in place, and raise viewsVersion.
//
// Views read only the ids of live revisions. So a late writer cannot bring back a dropped metric, or mix two definitions.
// A view whose name starts with daily_ reads each day from its state or from its rollup. All of them are made from the formula
// "live or rolled up", and nothing else decides that. A view that joins days has a guard, which fails if the rollups have
// a sealed day that it would leave out.
package sinks

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/kinds/kind"
)

// Store is one headcount database, for a program that writes and reads rows by itself.
type Store struct{ db *DB }

// Open connects on first use. Call Migrate before anything else.
func Open(cfg config.ClickHouse) (*Store, error) {
	db, err := Connect(cfg)
	if err != nil {
		return nil, err
	}
	return &Store{db}, nil
}

// Close drops the connections.
func (s *Store) Close() error { return s.db.conn.Close() }

// Migrate creates or upgrades the schema. Any number of programs may run it at once.
func (s *Store) Migrate(ctx context.Context) error { return s.db.Migrate(ctx) }

// WriteRows returns once all the rows are durable.
func (s *Store) WriteRows(ctx context.Context, changes []Change) error {
	return s.db.WriteRows(ctx, &Pending{Changes: changes})
}

// ReadMerged passes on a ranking's scores of some days, as the views would add them up, in order of site and day.
// The table must be aggregators.Scores.
func (s *Store) ReadMerged(ctx context.Context, metric uint64, table *kind.Table, from, to uint16,
	each func(*aggregators.Row) error) error {
	if table != aggregators.Scores {
		return fmt.Errorf("the rows of %v are read only through their views", table)
	}
	var row aggregators.Row
	days := map[string]any{"Revisions": map[uint64]uint16{metric: to}, "From": from, "To": to}
	return s.db.Query(ctx, shared.Of("read merged scores", days), func(rows driver.Rows) error {
		if err := rows.Scan(&row.Day, &row.Site, &row.Key, &row.Score); err != nil {
			return err
		}
		return each(&row)
	})
}
