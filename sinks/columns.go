package sinks

import (
	"strings"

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

// table makes an empty one that can be sent along with a statement.
func (s columnList) table(name string) (*ext.Table, error) {
	var columns []func(*ext.Table) error
	for _, declaration := range s {
		name, typ, _ := strings.Cut(declaration, " ")
		columns = append(columns, ext.Column(name, chcolumn.Type(typ)))
	}
	return ext.NewTable(name, columns...)
}
