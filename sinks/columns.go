package sinks

import (
	"context"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	chcolumn "github.com/ClickHouse/clickhouse-go/v2/lib/column"
)

// columnList is the columns of an insert, each a name and then a type.
type columnList []string

func (s columnList) names() string {
	names := make([]string, len(s))
	for i, declaration := range s {
		names[i], _, _ = strings.Cut(declaration, " ")
	}
	return strings.Join(names, ", ")
}

// sentTable is rows that go along with a statement, which reads them under a name. ClickHouse does not log them.
type sentTable struct {
	name    string
	columns columnList
	rows    [][]any
}

func sentList[T any](name, typ string, values []T) sentTable {
	t := sentTable{name: name, columns: columnList{"value " + typ}}
	for _, value := range values {
		t.rows = append(t.rows, []any{value})
	}
	return t
}

// sending returns a context for one statement.
func sending(ctx context.Context, tables ...sentTable) (context.Context, error) {
	var all []*ext.Table
	for _, t := range tables {
		var columns []func(*ext.Table) error
		for _, declaration := range t.columns {
			name, typ, _ := strings.Cut(declaration, " ")
			columns = append(columns, ext.Column(name, chcolumn.Type(typ)))
		}
		table, err := ext.NewTable(t.name, columns...)
		if err != nil {
			return nil, err
		}
		for _, row := range t.rows {
			if err := table.Append(row...); err != nil {
				return nil, err
			}
		}
		all = append(all, table)
	}
	return clickhouse.Context(ctx, clickhouse.WithExternalTable(all...)), nil
}
