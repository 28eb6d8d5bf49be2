package sinks

import (
	"context"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	chcolumn "github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/calendar"
)

// rowOverhead is about what a row takes besides its texts and arrays.
const rowOverhead = 96

// Date is a day as the driver takes it.
func Date(day uint16) time.Time { return calendar.Day(day).Time() }

// Insert sends a few rows at once, and returns once they are durable.
func Insert[T any](ctx context.Context, db *DB, table, columns string, rows []T, values func(T) []any) error {
	if len(rows) == 0 {
		return nil
	}
	return db.withBatch(ctx, table, columns, func(batch driver.Batch) error {
		held := 0
		for _, row := range rows {
			if held >= blockBytes { // then the driver uses its buffers again, and need not grow them
				if err := batch.Flush(); err != nil {
					return err
				}
				held = 0
			}
			columns := values(row)
			held += bytesOf(columns)
			if err := batch.Append(columns...); err != nil {
				return err
			}
		}
		return nil
	})
}

// InsertMany is Insert for any number of rows, as many at once as their table takes. It drops from the list those that are
// acknowledged, so after an error the next call sends only the rest.
func InsertMany[T any](ctx context.Context, db *DB, table, columns string, rows *[]T, values func(T) []any) error {
	size := func(row T) int { return bytesOf(values(row)) }
	return inPieces(db.sizeOf(table), rows, size, func(some []T) error { return Insert(ctx, db, table, columns, some, values) })
}

func bytesOf(row []any) int {
	size := rowOverhead
	for _, value := range row {
		switch text := value.(type) {
		case string:
			size += len(text)
		case []byte:
			size += len(text)
		}
	}
	return size
}

func (db *DB) withBatch(ctx context.Context, table, columns string, fill func(driver.Batch) error) error {
	ctx, cancel := context.WithTimeout(ctx, db.timeout)
	defer cancel()
	batch, err := db.conn.PrepareBatch(ctx, "INSERT INTO "+table+" ("+columns+")")
	if err == nil {
		if err = fill(batch); err == nil {
			err = batch.Send()
		} else {
			_ = batch.Abort() // the first error says more
		}
	}
	return db.explain("insert into "+table, err)
}

// Columns is the columns of an insert, each a name and then a type.
type Columns []string

// Names joins them as a statement does.
func (s Columns) Names() string {
	names := make([]string, len(s))
	for i, declaration := range s {
		names[i], _, _ = strings.Cut(declaration, " ")
	}
	return strings.Join(names, ", ")
}

// Sent is rows that go along with a statement, which reads them under a name. ClickHouse does not log them.
type Sent struct {
	Name    string
	Columns Columns
	Rows    [][]any
}

// SentList is a table of one column.
func SentList[T any](name, typ string, values []T) Sent {
	t := Sent{Name: name, Columns: Columns{"value " + typ}}
	for _, value := range values {
		t.Rows = append(t.Rows, []any{value})
	}
	return t
}

// sending returns a context for one statement.
func sending(ctx context.Context, tables ...Sent) (context.Context, error) {
	if len(tables) == 0 {
		return ctx, nil
	}
	var all []*ext.Table
	for _, t := range tables {
		var columns []func(*ext.Table) error
		for _, declaration := range t.Columns {
			name, typ, _ := strings.Cut(declaration, " ")
			columns = append(columns, ext.Column(name, chcolumn.Type(typ)))
		}
		table, err := ext.NewTable(t.Name, columns...)
		if err != nil {
			return nil, err
		}
		for _, row := range t.Rows {
			if err := table.Append(row...); err != nil {
				return nil, err
			}
		}
		all = append(all, table)
	}
	return clickhouse.Context(ctx, clickhouse.WithExternalTable(all...)), nil
}
