// Package query asks the views questions. It only reads, so a read-only user is enough.
package query

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/table"
	"github.com/headcount/headcount/internal/servers/chconn"
)

// DB is a headcount database.
type DB struct{ conn *chconn.Conn }

// Open connects on first use.
func Open(cfg config.ClickHouse) (*DB, error) {
	options, err := chconn.Options(cfg)
	if err != nil {
		return nil, err
	}
	conn, err := chconn.Open(options)
	return &DB{conn}, err
}

// Close drops the connections.
func (db *DB) Close() error { return db.conn.Close() }

// CheckVersion refuses a server that is too old.
func (db *DB) CheckVersion() error { return db.explain(db.conn.CheckVersion()) }

// Rows takes an answer as it comes, with dates and times as ISO 8601 text.
type Rows interface {
	Start(columns []string)
	Add(row []any) error
}

// Select returns a query's rows.
func (db *DB) Select(ctx context.Context, sql string, args ...any) (t table.Table, err error) {
	err = db.stream(ctx, &t, sql, args)
	return t, err
}

func (db *DB) stream(ctx context.Context, out Rows, sql string, args []any) error {
	return db.explain(db.read(hiddenDeadline{ctx}, out, sql, args))
}

func (db *DB) explain(err error) error {
	if chconn.Is(err, chconn.UnknownDatabase, chconn.UnknownTable) {
		return fmt.Errorf("database %q lacks headcount's views; check clickhouse.dsn, or run `headcount migrate`", db.conn.Options.Auth.Database)
	}
	return db.conn.Explain("query", err)
}

// hiddenDeadline keeps the driver from sending max_execution_time, which a read-only user may not set.
type hiddenDeadline struct{ context.Context }

func (hiddenDeadline) Deadline() (time.Time, bool) { return time.Time{}, false }

func (db *DB) read(ctx context.Context, out Rows, sql string, args []any) error {
	rows, err := db.conn.Query(ctx, sql, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	out.Start(rows.Columns())
	types := rows.ColumnTypes()
	for rows.Next() {
		row := make([]any, len(types))
		for i, column := range types {
			row[i] = reflect.New(column.ScanType()).Interface()
		}
		if err := rows.Scan(row...); err != nil {
			return err
		}
		for i, column := range types {
			row[i] = plain(reflect.ValueOf(row[i]), column.DatabaseTypeName())
		}
		if err := out.Add(row); err != nil {
			return err
		}
	}
	return cmp.Or(rows.Err(), ctx.Err()) // a cancelled read must not pass for a short one
}

func plain(v reflect.Value, columnType string) any {
	for ; v.Kind() == reflect.Pointer; v = v.Elem() {
		if v.IsNil() {
			return nil
		}
	}
	moment, ok := v.Interface().(time.Time)
	switch {
	case !ok:
		return v.Interface()
	case strings.Contains(columnType, "DateTime"):
		return moment.UTC().Format(time.RFC3339Nano)
	}
	return moment.Format(time.DateOnly)
}
