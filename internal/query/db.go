package query

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/servers/chconn"
	"github.com/headcount/headcount/internal/table"
)

// DB is a headcount database.
type DB struct {
	conn        *chconn.Conn
	keptQueries sync.Map // sinks.SentQueries, by what is untidy, from their first use on
}

// Open connects on first use.
func Open(cfg config.ClickHouse) (*DB, error) {
	options, err := chconn.Options(cfg)
	if err != nil {
		return nil, err
	}
	conn, err := chconn.Open(options)
	return &DB{conn: conn}, err
}

// Close drops the connections.
func (db *DB) Close() error { return db.conn.Close() }

// CheckVersion refuses a server that is too old.
func (db *DB) CheckVersion() error { return db.explain(db.conn.CheckVersion()) }

// Ready says why no question could be answered now, or nil.
func (db *DB) Ready(ctx context.Context) error {
	_, err := db.registryVersion(ctx)
	return err
}

func (db *DB) registryVersion(ctx context.Context) (uint64, error) {
	return scanValue[uint64](ctx, db, "SELECT version AS Value FROM version_index", nil)
}

// Select returns the rows of any query.
func (db *DB) Select(ctx context.Context, sql string) (t table.Table, err error) {
	_, err = db.read(ctx, sql, nil, &t, anyColumns)
	return t, err
}

func anyColumns([]Column) error { return nil }

// scan fills a slice of structs, whose fields or tags name the columns.
func (db *DB) scan(ctx context.Context, into any, sql string, values Values) error {
	ctx, sql, args, err := values.bind(ctx, sql)
	if err != nil {
		return err
	}
	return db.explain(cmp.Or(db.conn.Select(ctx, into, sql, args...), ctx.Err()))
}

// scanValue is for a query with one row, and the one column Value.
func scanValue[T any](ctx context.Context, db *DB, sql string, values Values) (none T, _ error) {
	var rows []struct{ Value T }
	if err := db.scan(ctx, &rows, sql, values); err != nil {
		return none, err
	}
	return rows[0].Value, nil
}

// scanDays lists in order the column day of what follows a FROM.
func (db *DB) scanDays(ctx context.Context, from string, values Values) (days dayList, _ error) {
	numbers, err := scanValue[[]uint16](ctx, db, "SELECT arraySort(groupArray(toUInt16(day))) AS Value FROM "+from, values)
	for _, n := range numbers {
		days = append(days, calendar.Day(n))
	}
	return days, err
}

func (db *DB) explain(err error) error {
	if guarded, is := asGuarded(err); is {
		return guarded
	}
	if chconn.Is(err, chconn.UnknownDatabase, chconn.UnknownTable, chconn.UnknownFunction) {
		return fmt.Errorf("database %q lacks headcount's views, or has older ones; check clickhouse.dsn, or run `headcount migrate`",
			db.conn.Options.Auth.Database)
	}
	return db.conn.Explain("query", err)
}

// hiddenDeadline keeps the driver from sending max_execution_time, which a read-only user may not set.
type hiddenDeadline struct{ context.Context }

func (hiddenDeadline) Deadline() (time.Time, bool) { return time.Time{}, false }

// rowSink takes an answer as it comes.
type rowSink interface {
	Start(columns []string)
	Add(row []any) error
}

// eachRow is a rowSink that needs no names.
type eachRow func(row []any) error

func (eachRow) Start([]string) {}

func (f eachRow) Add(row []any) error { return f(row) }

// read passes a query's rows to out, unless accept refuses their columns. It returns how many they were.
func (db *DB) read(ctx context.Context, sql string, values Values, out rowSink, accept func([]Column) error) (n int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sending, bound, args, err := values.bind(ctx, sql)
	if err != nil {
		return 0, err
	}
	rows, err := db.conn.Query(sending, bound, args...)
	if err != nil {
		return 0, db.explain(err)
	}
	defer rows.Close()
	types := rows.ColumnTypes()
	columns := make([]Column, len(types))
	for i, column := range types {
		columns[i] = Column{column.Name(), typeOf(column)}
	}
	if err := accept(columns); err != nil {
		return 0, err
	}
	names := rows.Columns()
	if len(names) == 0 { // over HTTP, ClickHouse sends nothing at all for an answer with no rows
		describe := eachRow(func(row []any) error {
			names = append(names, fmt.Sprint(row[0]))
			return nil
		})
		if _, err := db.read(ctx, "DESCRIBE (\n"+sql+"\n)", values, describe, anyColumns); err != nil {
			return 0, err
		}
	}
	out.Start(names)
	for ; rows.Next(); n++ {
		row := make([]any, len(types))
		for i, column := range types {
			row[i] = reflect.New(column.ScanType()).Interface()
		}
		if err := rows.Scan(row...); err != nil {
			return n, db.explain(err)
		}
		for i, column := range columns {
			row[i] = column.plain(row[i])
		}
		if err := out.Add(row); err != nil {
			cancel() // or closing would read the rest
			return n, err
		}
	}
	return n, db.explain(cmp.Or(rows.Err(), ctx.Err())) // a cancelled read must not pass for a short one
}
