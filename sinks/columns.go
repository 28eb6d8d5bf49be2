package sinks

import (
	"context"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	chcolumn "github.com/ClickHouse/clickhouse-go/v2/lib/column"
)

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
