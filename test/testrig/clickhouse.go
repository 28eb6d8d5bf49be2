package testrig

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/servers/stack"
)

const unknownDatabase = 81 // ClickHouse's error code

var databases atomic.Int64

var server = lazy(func() (*stack.ClickHouse, func() error, error) {
	ch, err := stack.StartClickHouse(context.Background(), stack.ClickHouseOptions{Log: slog.Default()})
	if err != nil {
		return nil, nil, err
	}
	return ch, ch.Close, nil
})

// ClickHouse returns the DSN of a database that does not exist yet, on a server
// that the test binary shares. The database is dropped when the test ends.
func ClickHouse(t testing.TB) string {
	t.Helper()
	ch, name := server(t), newDatabaseName()
	t.Cleanup(func() { Exec(t, ch.DSN("default"), "DROP DATABASE IF EXISTS "+name+" SYNC") })
	return ch.DSN(name)
}

func newDatabaseName() string { return fmt.Sprintf("test_%d", databases.Add(1)) }

// ClickHouseHTTP returns the host:port of the shared server's HTTP interface.
func ClickHouseHTTP(t testing.TB) string {
	t.Helper()
	return server(t).HTTP
}

// Exec runs a statement, and fails the test on error.
func Exec(t testing.TB, dsn, sql string, args ...any) {
	t.Helper()
	err := withConn(dsn, func(ctx context.Context, conn driver.Conn) error {
		return conn.Exec(ctx, sql, args...)
	})
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

// Query returns every cell as text, and fails the test on error. Dates read
// 2006-01-02, times 2006-01-02 15:04:05 in UTC, and a null reads NULL.
func Query(t testing.TB, dsn, sql string, args ...any) [][]string {
	t.Helper()
	var table [][]string
	err := withConn(dsn, func(ctx context.Context, conn driver.Conn) error {
		rows, err := conn.Query(ctx, sql, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		columns := rows.ColumnTypes()
		for rows.Next() {
			cells := make([]any, len(columns))
			for i, c := range columns {
				cells[i] = reflect.New(c.ScanType()).Interface()
			}
			if err := rows.Scan(cells...); err != nil {
				return err
			}
			row := make([]string, len(columns))
			for i, c := range columns {
				row[i] = text(reflect.ValueOf(cells[i]).Elem(), c.DatabaseTypeName())
			}
			table = append(table, row)
		}
		return rows.Err()
	})
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return table
}

func text(v reflect.Value, columnType string) string {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return "NULL"
	}
	switch cell := reflect.Indirect(v).Interface().(type) {
	case time.Time:
		if strings.Contains(columnType, "DateTime") {
			return cell.UTC().Format("2006-01-02 15:04:05.999999999")
		}
		return cell.Format(time.DateOnly)
	case big.Int:
		return cell.String()
	default:
		return fmt.Sprint(cell)
	}
}

// withConn falls back to the default database while the DSN's own is missing,
// so that a test can create it or see that it is absent.
func withConn(dsn string, use func(context.Context, driver.Conn) error) error {
	// Not the test's context, which is already cancelled during cleanup.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	opts, err := clickhouse.ParseDSN(dsn)
	if err != nil {
		return err
	}
	conn, err := connect(ctx, *opts)
	if e, ok := errors.AsType[*clickhouse.Exception](err); ok && e.Code == unknownDatabase {
		opts.Auth.Database = "default"
		conn, err = connect(ctx, *opts)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(ctx, conn)
}

func connect(ctx context.Context, opts clickhouse.Options) (driver.Conn, error) {
	conn, err := clickhouse.Open(&opts)
	if err != nil {
		return nil, err
	}
	if err := conn.Ping(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
