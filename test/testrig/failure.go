package testrig

import (
	"context"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

// Failure returns why ClickHouse refuses a query, or "no error". It leaves out the query's own text, which ClickHouse quotes.
func Failure(t testing.TB, dsn, sql string) string {
	t.Helper()
	err := withConn(dsn, func(ctx context.Context, conn driver.Conn) error { return conn.Exec(ctx, sql) })
	if err == nil {
		return "no error"
	}
	reason, _, _ := strings.Cut(err.Error(), "while executing")
	return reason
}
